"""Writes random stencil programs that mix the idioms, and compares plain builds with Tessera's.

The programs have no undefined behaviour. About a third are near misses, which must be refused or
fall back. A failure is shrunk by dropping statements, and printed with its seed.
"""
import argparse
import os
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

HERE = Path(__file__).resolve().parent
BUILD = HERE.parents[1] / "build"
PROGRAMS_A_FILE = 4
SECONDS = 60
AXES = "ijk"
BUILD_MODES = ["-O1", "-O2 -march=native", "-O1 -march=native -fopenmp", "-O2 -fopenmp -fwrapv",
               "-O0 -fopenmp", "-O1 -g -march=native -ffp-contract=off"]


class Program:
    """One kernel, as a list of statements of its time loop, and the calls that exercise it."""

    def __init__(self, seed, wafer):
        self.seed = seed
        self.wafer = wafer
        self.rng = rng = random.Random(seed)
        self.rank = rng.choice([1, 2, 2, 3])
        self.cell = rng.choice(["float"] if wafer else ["float", "double", "unsigned", "byte"])
        self.real = self.cell in ("float", "double")
        self.counter = rng.choice(["int", "int", "long", "unsigned", "size_t"])
        self.layout = rng.choice(["flat", "flat", "lambda"] + ["rows"] * (self.rank == 2))
        self.halo = rng.choice([1, 1, 2, 3])
        self.pad = rng.choice([0, 0, 3])
        self.grids = ["a", "b", "c"][: rng.choice([2, 2, 3])]
        self.miss = None if wafer else rng.choice([None] * 6 + ["alias", "overlap", "statement"])
        self.marked_loop = rng.random() < 0.3

        kinds = [self.sweep] * 5 + [self.edge, self.edge, self.point, self.copy, self.control]
        self.statements = [self.sweep()] + [rng.choice(kinds)() for _ in range(rng.randrange(4))]
        if self.miss == "statement":
            self.statements.append(self.near_miss())
        rng.shuffle(self.statements)
        self.statements += [self.swap()] * (rng.random() < 0.7)
        largest = [40, 12, 7][self.rank - 1] if wafer else [9000, 150, 36][self.rank - 1]
        self.calls = [
            ([rng.randint(2 * self.halo, most + 2 * self.halo) for _ in range(3)], steps)
            for most, steps in [(2, 2), (9, rng.randrange(2)), (largest, rng.randint(2, 13))]
        ]

    def at(self, grid, subscripts):
        if self.layout == "rows":
            return f"{grid}[{subscripts[0]}][{subscripts[1]}]"
        if self.layout == "lambda":
            return f"{grid}[index({', '.join(subscripts)})]"
        return f"{grid}[{self.flatten(subscripts)}]"

    def flatten(self, subscripts):
        flat = subscripts[0]
        for axis, subscript in list(enumerate(subscripts))[1:]:
            flat = f"({flat}) * {'pitch' if axis == self.rank - 1 else 'n1'} + ({subscript})"
        return flat

    def weight(self):
        if not self.real:
            return f"{self.rng.randint(1, 9)}u"
        suffix = "f" if self.wafer else self.rng.choice(["f", "f", ""])
        literal = f"{self.rng.uniform(-0.3, 0.3):.3f}{suffix}"
        return self.rng.choice([literal] * 3 + ["alpha", "w[1]", "w[t % 3]"])

    def neighbour(self, axis, rim):
        name, size, offset = AXES[axis], f"n{axis}", self.rng.randint(-self.halo, self.halo)
        moved = f"{name} {'-+'[offset > 0]} {abs(offset)}"
        outside = f"{name} < {-offset}" if offset < 0 else f"{moved} >= {size}"
        if offset == 0 or self.rng.random() < 0.3:
            return name
        return {
            "fixed": moved,
            "modulo": f"({name} + {size} {'-+'[offset > 0]} {abs(offset)}) % {size}",
            "wrap": f"({outside} ? {moved} {'+-'[offset > 0]} {size} : {moved})",
            "clamp": f"({outside} ? {name} : {moved})",
        }[rim]

    def value(self, sources, rim):
        here = list(AXES[: self.rank])
        terms = [
            f"{self.weight()} * "
            + self.at(self.rng.choice(sources), [self.neighbour(d, rim) for d in range(self.rank)])
            for _ in range(self.rng.randint(1, 4))
        ]
        own = self.at(sources[0], here)
        extras = [f"w[{here[-1]} % 3]", f"({here[0]} == 2 ? {own} : 1)", f"T({here[-1]} % 4) / 4"]
        extras += [f"sqrtf(fabsf({own}))", "clock"] if self.real else [f"{own} / ({own} | 1)"]
        terms += self.rng.sample(extras, self.rng.choice([0, 0, 1]))
        return " + ".join(terms)

    def loops(self, rim, parallel):
        """The loop headers of a sweep, in one of the forms that people write."""
        low, rng = (self.halo if rim == "fixed" else 0), self.rng
        tiles, headers = [], []
        for axis in range(self.rank):
            name, high = AXES[axis], f"n{axis} - {low}"
            form = rng.choice(["up"] * 6 + ["down", "tiled", "inclusive", "colour"])
            if form == "down":
                header = f"I {name} = {high}; {name}-- > {low};"
            elif form == "tiled":
                tiles.append(f"for (I {name}0 = {low}; {name}0 < {high}; {name}0 += 5)")
                header = f"I {name} = {name}0; {name} < std::min<I>({name}0 + 5, {high}); ++{name}"
            elif form == "inclusive":
                header = f"I {name} = {low}; {name} + 1 <= {high}; {name} += 1"
            elif form == "colour" and axis:
                header = f"I {name} = {low} + (i + t) % 2; {name} < {high}; {name} += 2"
            else:
                header = f"I {name} = {low}; {name} < {high}; ++{name}"
            headers.append(f"for ({header})")
        headers = tiles + headers
        canonical = "--" not in headers[0] and "+ 1 <=" not in headers[0]
        return [parallel] * bool(parallel and canonical) + headers

    def sweep(self):
        rng, here = self.rng, list(AXES[: self.rank])
        target = rng.choice(self.grids)
        in_place = rng.random() < 0.12 and not self.wafer
        sources = [grid for grid in self.grids if grid != target] + [target] * in_place
        rim = rng.choice(["fixed"] * 4 + ["modulo", "wrap", "clamp"])
        cell = self.at(target, here)
        body = f"{cell} {rng.choice(['=', '=', '=', '-='])} {self.value(sources, rim)};"
        if rng.random() < 0.2 and not self.wafer:
            body = f"if ({self.at(sources[0], here)} > {1.5 if self.real else 100}) {body}"
        reduction = rng.choice([None] * 4 + ["total", "largest"])
        if reduction == "total":
            body += f" total += {cell};"
        elif reduction == "largest":
            size = f"fabsf(float({cell}))"
            body += rng.choice([f" largest = fmaxf(largest, {size});",
                                f" if ({size} > largest) largest = {size};"])
        shares = not in_place and not reduction and self.miss not in ("alias", "overlap")
        parallel = "#pragma omp parallel for" if shares and rng.random() < 0.5 else ""
        condition = rng.choice([""] * 6 + ["if (t % 2)", "if (t != 1)", "if (alpha > 0)"])
        return "\n".join([condition + " {"] + self.loops(rim, parallel) + [f"{{ {body} }} }}"])

    def edge(self):
        axis, grid = self.rng.randrange(self.rank), self.rng.choice(self.grids)
        ends = ["0", "1", f"n{axis} - 2", f"n{axis} - 1"]
        to, source = self.rng.choice(ends[::3]), self.rng.choice(ends)
        others = [d for d in range(self.rank) if d != axis]
        headers = [f"for (I {AXES[d]} = 0; {AXES[d]} < n{d}; ++{AXES[d]})" for d in others]

        def cell(end):
            return self.at(grid, [end if d == axis else AXES[d] for d in range(self.rank)])

        return "\n".join(headers + [f"{cell(to)} = {self.weight()} * {cell(source)};"])

    def point(self):
        places = [self.rng.choice(["1", f"n{d} / 2", f"n{d} - 1"]) for d in range(self.rank)]
        cell = self.at(self.rng.choice(self.grids), places)
        return self.rng.choice([f"{cell} += w[t % 3];", f"log[t] = {cell};", f"total += {cell};"])

    def copy(self):
        to, source = self.rng.sample(self.grids, 2)
        here = list(AXES[: self.rank])
        if self.layout == "flat" and not self.pad and self.rng.random() < 0.5:
            cells = " * ".join(f"n{d}" for d in range(self.rank))
            return f"memmove({to}, {source}, sizeof(T) * {cells});"
        assignment = f"{self.at(to, here)} = {self.at(source, here)};"
        return "\n".join(self.loops("fixed", "") + [assignment])

    def swap(self):
        if len(self.grids) == 3 and self.rng.random() < 0.5:
            return "{ auto old = a; a = b; b = c; c = old; }"
        return "std::swap(a, b);"

    def control(self):
        first = self.at(self.grids[0], ["1"] * self.rank)
        steady = ["if (t == 5) break;", "clock = clock / 2 + 0.125f;"]
        return self.rng.choice(steady if self.wafer else steady + [
            f'if (t % 4 == 2) printf(" %a", double({first}));',
            "if (largest < 1.6f && t > 1) break; largest = 0;",
            "log[t] = T(largest > 1.9f); alpha = T(largest > 1.9f);",
        ])

    def near_miss(self):
        here = list(AXES[: self.rank])
        cell, other = self.at("a", here), self.at("b", here)
        past_row = self.at("b", here[:-1] + [f"{here[-1]} + {self.halo + self.pad + 1}"])
        bodies = [
            f'{cell} = {other}; if ({cell} == 3) printf("!");',
            f"{cell} = {self.at('b', here[:-1] + [f'I({other} > 1)'])};",
            f"if ({other} > 1.9) break; {cell} = {other};",
            f"{cell} = clock; clock = float({other} > 1.5);",
            f"{cell} = *(volatile T *)&{other};",
        ] + [f"{cell} = {past_row};"] * (self.rank > 1 and self.layout != "rows")
        headers = [f"for (I {name} = 1; {name} < n{d} - {self.halo + 1}; ++{name})"
                   for d, name in enumerate(here)]
        return "\n".join(headers + [f"{{ {self.rng.choice(bodies)} }}"])

    def source(self):
        pointer = "T **" if self.layout == "rows" else "T *"
        subscripts = list(AXES[: self.rank])
        parameters = ", ".join(f"I {name}" for name in subscripts)
        cells = " * ".join([f"n{d}" for d in range(self.rank - 1)] + ["pitch"])
        calls = ", ".join(f"call({n[0]}, {n[1]}, {n[2]}, {steps})" for n, steps in self.calls)
        body = "\n".join(self.statements)
        shift = {"alias": "a", "overlap": "a + 1"}.get(self.miss, "b")
        grids = f"a, {shift}, c"
        if self.layout == "rows":
            grids = ", ".join(f"rowsOf({grid}, n0, pitch)" for grid in grids.split(", "))
        return f"""
namespace p{self.seed} {{
using T = {self.cell};
using I = {self.counter};
{'' if self.marked_loop else '[[tessera::stencil]]'}
void kernel{self.seed}({pointer}a, {pointer}b, {pointer}c, const T *w, T *log, T alpha,
    I n0, I n1, I n2, int steps, double *out) {{
  I pitch = n{self.rank - 1} + {self.pad};
  auto index = [&]({parameters}) {{ return {self.flatten(subscripts)}; }};
  {'T' if self.real else 'unsigned'} total = 0;
  float largest = 0, clock = 1;
  int t = 0;
{'#pragma tessera stencil' if self.marked_loop else ''}
  for (; t < steps; ++t) {{
{body}
  }}
  out[0] = total, out[1] = largest, out[2] = clock, out[3] = t;
}}
void call(int n0, int n1, int n2, int steps) {{
  long pitch = n{self.rank - 1} + {self.pad};
  long count = {cells} + {int(self.miss == 'overlap')};
  T *a = noise<T>(count), *b = noise<T>(count), *c = noise<T>(count), *log = noise<T>(steps);
  T *w = noise<T>(3, {0.125 if self.real else 1});
  double out[4];
  kernel{self.seed}({grids}, w, log, w[2], n0, n1, n2, steps, out);
  printf("{self.seed}:"), show(a, count), show(b, count), show(c, count), show(log, steps);
  show(out, 4), puts("");
}}
const bool ran = ({calls}, true);
}}
"""


def run(command, **environment):
    environment = {**os.environ, "LD_LIBRARY_PATH": str(BUILD / "lib"), **environment}
    try:
        return subprocess.run(command, capture_output=True, text=True, errors="replace",
                              env=environment, timeout=SECONDS)
    except subprocess.TimeoutExpired:
        return subprocess.CompletedProcess(command, 1, "", "timed out")


def check(programs, mode, target, folder):
    """Returns what is wrong, if anything, and the log of Tessera's build."""
    source = folder / "program.cpp"
    source.write_text('#include "stencils.h"\n' + "".join(p.source() for p in programs))
    compiler = ["clang++-22", "-std=c++20", "-w", f"-I{HERE / 'Inputs'}", *mode.split(), source]
    plugin = ["-fplugin=tessera", "-fno-crash-diagnostics"]
    if target != "host":
        plugin += [f"-fplugin-arg-tessera-{option}" for option in (f"target={target}", "verify")]
        plugin += [f"-L{BUILD / 'lib'}", "-ltessera-rt"]
    results = []
    for flags in [plugin] + [[]] * (target == "host"):
        result = run(compiler + flags + ["-o", folder / "program"])
        if result.returncode == 0:
            threads = str(1 + programs[0].seed % 5)
            result = run([folder / "program"], TESSERA_LOG="1", OMP_NUM_THREADS=threads,
                         OMP_WAIT_POLICY="passive", TESSERA_FABRIC="5x4")
        is_fault = re.search(r"verify|Stack dump|\.csl:", result.stderr)
        if target != "host" and "error: " in result.stderr and not is_fault:
            return None, "refused"
        if result.returncode:
            return f"status {result.returncode}: {result.stderr[-1500:]}", ""
        results.append(result)
    if results[0].stdout != results[-1].stdout:
        return "the output differs", ""
    return None, results[0].stderr


def shrink(program, fails):
    for parts in (program.calls, program.statements):
        for index in reversed(range(len(parts))):
            dropped = parts.pop(index)
            if not parts or not fails([program]):
                parts.insert(index, dropped)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6) * PROGRAMS_A_FILE)
    parser.add_argument("--programs", type=int, default=100)
    parser.add_argument("--target", choices=["host", "wse2", "wse3"], default="host")
    options = parser.parse_args()
    print(f"seed {options.seed}", flush=True)
    wafer = options.target != "host"
    batch = 1 if wafer else PROGRAMS_A_FILE
    paths = Counter()
    with tempfile.TemporaryDirectory() as folder:
        for first in range(options.seed, options.seed + options.programs, batch):
            programs = [Program(seed, wafer) for seed in range(first, first + batch)]
            mode = BUILD_MODES[first // batch % len(BUILD_MODES)]

            def fails(some):
                return check(some, mode, options.target, Path(folder))[0]

            problem, log = check(programs, mode, options.target, Path(folder))
            if problem:
                print(f"seeds {first} to {first + batch - 1}, {mode}: {problem}", flush=True)
                culprit = next((p for p in programs if fails([p])), programs[0])
                shrink(culprit, fails)
                print(f"{culprit.source()}\n// seed {culprit.seed}, {mode}: {fails([culprit])}")
                paths["failed"] += 1
                continue
            for program in programs:
                lines = [line for line in log.splitlines() if f"kernel{program.seed}" in line]
                path = "refused" if not lines else "took the fast path"
                path = "fell back" if any(": original" in line for line in lines) else path
                paths[f"{'near misses' if program.miss else 'stencils'} {path}"] += 1
                if not program.miss and path != "took the fast path":
                    print(f"seed {program.seed} {path}", *lines[-1:])
    print(", ".join(f"{count} {path}" for path, count in sorted(paths.items())))
    return int("failed" in paths)


if __name__ == "__main__":
    sys.exit(main())
