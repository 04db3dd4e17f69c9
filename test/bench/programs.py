"""Times whole programs in several files under `auto`, against the faster of Clang and GCC.

All builds get the same cores, take turns, and count with their best whole-run time.
"""
import argparse
import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import geometric_mean

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
WORK = ROOT / "build" / "bench" / "programs"

BUILDS = {
    "clang": ["clang-22"],
    "gcc": ["gcc"],
    "tessera": ["clang-22", f"-fplugin={ROOT}/build/lib/tessera", "-fplugin-arg-tessera-auto"],
}
# The folder, the ranks if it uses MPI, and the arguments.
PROGRAMS = {
    "antenna": (HERE / "programs" / "antenna", 0, []),
    "basin": (HERE / "programs" / "basin", 0, []),
    "plate": (ROOT / "examples" / "plate", 2, ["4000", "600"]),
}


def build(name, variant):
    folder, ranks, arguments = PROGRAMS[name]
    program = WORK / f"{name}.{variant}"
    mpi = subprocess.getoutput("mpicc.openmpi --showme").split()[1:] if ranks else []
    sources = sorted(folder.glob("*.c"))
    subprocess.run(
        [*BUILDS[variant], "-O3", "-march=native", *sources, *mpi, "-lm", "-o", program], check=True
    )
    launcher = ["mpirun.openmpi", "-n", str(ranks)] + ["--allow-run-as-root"] * (os.geteuid() == 0)
    return (launcher if ranks else []) + [program, *arguments]


def race(name, rounds):
    commands = {variant: build(name, variant) for variant in BUILDS}
    best, outputs = {}, {}
    for _ in range(rounds):
        for variant, command in commands.items():
            start = time.monotonic()
            done = subprocess.run(command, check=True, capture_output=True, timeout=600)
            seconds = time.monotonic() - start
            best[variant], outputs[variant] = min(seconds, best.get(variant, seconds)), done.stdout
        if outputs["tessera"] != outputs["clang"]:
            sys.exit(f"{name}: the output differs from Clang's")
    plain = min(best["clang"], best["gcc"])
    print(f"| {name} | {plain:.2f} | {plain / best['tessera']:.1f} |", flush=True)
    return plain / best["tessera"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=PROGRAMS)
    parser.add_argument("--rounds", type=int, default=2)
    options = parser.parse_args()
    WORK.mkdir(parents=True, exist_ok=True)
    print("| Program | Plain, s | Tessera |\n|---|---|---|")
    gains = [race(name, options.rounds) for name in options.only or PROGRAMS]
    print(f"| geometric mean | | {geometric_mean(gains):.1f} |")


if __name__ == "__main__":
    main()
