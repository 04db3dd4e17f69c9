"""Times generated programs at realistic sizes against their plain builds, on one thread.

  build   compiles the programs, with and without the plugin
  time    times each, and the slow ones again; with --seconds it can be stopped and resumed
  report  prints the spread of the speed-ups, and the worst programs
  print   prints the program of --seed

With no part named, it does the first three. All is kept in build/bench/generated.
"""
import argparse
import json
import re
import sys
import time
from pathlib import Path
from statistics import geometric_mean, median

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "fuzz"))
from campaign import require, run  # noqa: E402
from generator.program import Program, file_of  # noqa: E402

INPUTS = HERE.parent / "fuzz" / "Inputs"
PROGRAMS_A_FILE = 25
MODES = ["-O3 -march=native", "-O3 -march=native -fopenmp", "-O2 -march=native"]
# A program below SUSPECT is timed again with more calls, and each build counts with its best time.
SUSPECT, SLOW = 0.95, 0.9
MORE_CALLS, MORE_ROUNDS = 6, 3


class File:
    """The programs of one source file."""

    def __init__(self, options, number):
        self.options, self.number = options, number
        self.language, self.flags = ["c", "c++"][number % 2], MODES[number % len(MODES)].split()
        self.seeds = range(number * PROGRAMS_A_FILE, (number + 1) * PROGRAMS_A_FILE)

    def path(self, suffix):
        return self.options.folder / f"{self.number}.{suffix}"

    def source(self, seeds):
        return file_of([Program(seed, self.language, auto=True, realistic=True)
                        for seed in seeds])[0]

    def build(self, support):
        source, text = self.path("c" if self.language == "c" else "cpp"), self.source(self.seeds)
        if not source.exists() or source.read_text() != text:
            source.write_text(text)
        plugin = self.options.build / "lib" / "tessera"
        compiler = ["clang-22"] if self.language == "c" else ["clang++-22", "-std=c++20"]
        for name, flags, inputs in [
                ("plain", [], [source, support]),
                ("tessera", [f"-fplugin={plugin}", "-fplugin-arg-tessera-auto"],
                 [source, support, plugin])]:
            if is_stale(self.path(name), inputs):
                require(run([*compiler, *self.flags, *flags, "-w", f"-I{INPUTS}", "-fuse-ld=lld",
                             source, support, "-lm", "-o", self.path(name)]), f"building {source}")

    def measure(self, seed, calls, rounds):
        """Returns the plain build's time and ours."""
        best, outputs = {}, set()
        for name in ["plain", "tessera"] * rounds:
            result = run([self.path(name), str(seed)], TIME_CALLS=str(calls), OMP_NUM_THREADS="1",
                         TESSERA_LOG="0", TESSERA_SCHEDULE="always" if self.options.no_net else "")
            seconds = re.search(r"^seconds (.*)", require(result, f"program {seed}").stderr, re.M)
            best[name] = min(best.get(name, float("inf")), float(seconds[1]))
            # Plain Clang may set errno where the source doesn't.
            outputs.add(re.sub(r"errno .*", "", result.stdout))
        if len(outputs) > 1:
            sys.exit(f"the output of program {seed} differs")
        return best["plain"], best["tessera"]


def is_stale(target, inputs):
    return not target.exists() or any(
        path.stat().st_mtime > target.stat().st_mtime for path in inputs)


def build(options, files):
    support = options.folder / "stencils.o"
    if is_stale(support, INPUTS.glob("stencils.*")):
        require(run(["clang-22", "-O2", "-c", INPUTS / "stencils.c", "-o", support]), "the build")
    for file in files:
        file.build(support)


def figures_of(file):
    """Their path, and by seed the figures that are no older than the file's program."""
    path = file.path("no-net.json" if file.options.no_net else "json")
    return path, {} if is_stale(path, [file.path("tessera")]) else json.loads(path.read_text())


def measure(options, files):
    end = time.monotonic() + options.seconds
    for file in files:
        path, figures = figures_of(file)
        for seed in file.seeds:
            if str(seed) in figures:
                continue
            if time.monotonic() > end:
                print(f"Out of time before program {seed}; run this again to go on.")
                sys.exit(3)
            plain, ours = file.measure(seed, 1, 1)
            if plain / ours < SUSPECT:
                # A kernel that ends early needs many more calls, and a slow one needs none.
                calls = max(1, int(min(max(MORE_CALLS, 0.01 / plain), 0.3 / ours)))
                plain, ours = file.measure(seed, calls, MORE_ROUNDS if ours < 1 else 1)
            figures[str(seed)] = plain, ours
            path.write_text(json.dumps(figures))


def report(options, files):
    rows = sorted((plain / ours, int(seed), plain, file.number)
                  for file in files for seed, (plain, ours) in figures_of(file)[1].items())
    ratios = [row[0] for row in rows]
    if not ratios:
        sys.exit("Nothing has been timed since the last build.")
    print(f"{len(rows)} programs: geometric mean {geometric_mean(ratios):.2f}, median "
          f"{median(ratios):.2f}, best {ratios[-1]:.1f}, "
          f"{sum(ratio < SLOW for ratio in ratios)} below {SLOW}")
    for ratio, seed, plain, number in rows[: options.worst]:
        print(f"  {ratio:.2f} of {1000 * plain:6.1f} ms: TIME_CALLS={MORE_CALLS} OMP_NUM_THREADS=1 "
              f"{File(options, number).path('tessera')} {seed}")


def main():
    parser = argparse.ArgumentParser(description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", nargs="?", choices=["build", "time", "report", "print"])
    parser.add_argument("--seed", type=int, default=0, help="of the first program")
    parser.add_argument("--programs", type=int, default=500, help="rounded up to whole files")
    parser.add_argument("--seconds", type=float, default=float("inf"),
                        help="start no program after so long, and exit with status 3")
    parser.add_argument("--no-net", action="store_true", help="never run an original by choice")
    parser.add_argument("--worst", type=int, default=10, help="how many programs to list")
    parser.add_argument("--build", type=lambda path: Path(path).resolve(),
                        default=HERE.parents[1] / "build", help="the folder with lib/tessera")
    parser.add_argument("--folder", type=Path, default=HERE.parents[1] / "build/bench/generated")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    files = [File(options, number) for number in sorted(
        {seed // PROGRAMS_A_FILE for seed in range(options.seed, options.seed + options.programs)})]
    if options.part == "print":
        print(f"// {' '.join(files[0].flags)} -fplugin-arg-tessera-auto -I{INPUTS} "
              f"{INPUTS / 'stencils.c'}\n{files[0].source([options.seed])}")
    for name, part in {"build": build, "time": measure, "report": report}.items():
        if options.part in (None, name):
            part(options, files)


if __name__ == "__main__":
    main()
