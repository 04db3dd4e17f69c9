"""Measures cycles for each cell and step on a PE of the simulated wafer.

A figure is the difference between two step counts, over the steps and the cells of one PE. The
solvers' results are also compared with those of the plain build.
"""
import argparse
import os
import re
import subprocess
import sys
import tempfile
from collections import namedtuple
from math import prod
from pathlib import Path

import numpy as np

HERE = Path(__file__).resolve().parent

Case = namedtuple("Case", "title block steps published target")
CASES = {
    "star7": Case("7-point, a column of 900", (1, 1, 900), (1, 2), 17, 8.5),
    "wave25": Case("25-point wave, a column of 900", (1, 1, 900), (1, 2), 64, 32),
    "star5": Case("2-D 5-point, 8 x 8 cells", (8, 8, 1), (10, 30), 14, 6.5),
}
# The most that a figure may change with the size of the fabric.
DRIFT = 0.05

# The grid is `cells` by `cells` by `depth`, on `pes` by `pes` PEs.
Solver = namedtuple("Solver", "title kernel cells depth pes receivers target tolerance")
SOLVERS = {
    "acoustic": Solver("acoustic, 8 receivers", "acoustic", 16, 400, 16, 8, 38, 1e-5),
    "tapered": Solver("no division, 256 receivers", "tapered", 16, 400, 16, 256, 38, 1e-5),
    "lbm": Solver("lattice Boltzmann", "lbm", 32, 1, 4, 0, 180, 1e-5),
    "swe": Solver("shallow water", "swe", 32, 1, 4, 0, 620, 1e-5),
    "pairs": Solver("7-point in double, as pairs", "doubles", 16, 400, 16, 0, 80, 1e-13),
    # The plain build's own sums of 100,000 floats are no closer than this.
    "cg": Solver("CG, an iteration", "cg", 16, 500, 16, 0, 10900, 1e-3),
}
SOLVER_STEPS = (3, 6)
CYCLES_FOR_EACH_PE = 24


def run_on_wafer(program, arguments, side):
    """Returns the cycles and the program's output."""
    settings = {"TESSERA_LOG": "1", "TESSERA_FABRIC": f"{side}x{side}"}
    done = subprocess.run([program, *map(str, arguments)], env={**os.environ, **settings},
                          capture_output=True)
    found = re.search(rf" {side}x{side} PEs, (\d+) cycles", done.stderr.decode())
    if not found:
        sys.exit(f"{arguments[0]} did not run on {side}x{side} PEs:\n{done.stderr.decode()}")
    return int(found[1]), done.stdout


def measure(program, kernel, side):
    x, y, z = CASES[kernel].block
    few, many = CASES[kernel].steps
    before, after = (run_on_wafer(program, [kernel, x * side, y * side, z, steps], side)[0]
                     for steps in (few, many))
    return (after - before) / (many - few) / prod(CASES[kernel].block)


def measure_solver(program, plain, solver):
    """Cycles for a step."""
    cycles = []
    for steps in SOLVER_STEPS:
        arguments = [solver.kernel, solver.cells, solver.depth, steps, solver.receivers]
        count, cells = run_on_wafer(program, arguments, solver.pes)
        wanted = np.frombuffer(subprocess.check_output([plain, *map(str, arguments)]))
        np.testing.assert_allclose(np.frombuffer(cells), wanted, 0,
                                   solver.tolerance * abs(wanted).max(), False, solver.title)
        cycles.append(count)
    return (cycles[1] - cycles[0]) / (SOLVER_STEPS[1] - SOLVER_STEPS[0])


def build(source, program, target=None):
    flags = ["-fplugin=tessera", f"-fplugin-arg-tessera-target={target}",
             "-fplugin-arg-tessera-pairs", "-ltessera-rt"] if target else ["-w"]
    subprocess.run(["clang-22", "-O2", HERE / source, *flags, "-lm", "-o", program], check=True)
    return program


def verdict(is_met, target):
    return "" if target != "wse3" else "  met" if is_met else "  MISSED"


def report_kernels(kernels, work, options):
    program = build("wafer-kernels.c", Path(work, "kernels"), options.target)
    sides = [int(side) for side in options.sides.split(",")]
    print(f"{'':32}{'published':>10}{'target':>8}" + "".join(f"{f'{n}x{n}':>9}" for n in sides))
    for kernel in kernels:
        case = CASES[kernel]
        figures = [measure(program, kernel, side) for side in sides]
        drift = max(figures) / min(figures) - 1
        print(f"{case.title:32}{case.published:10}{case.target:8}" +
              "".join(f"{figure:9.2f}" for figure in figures) + f"  drift {drift:.1%}" +
              verdict(max(figures) <= case.target and drift <= DRIFT, options.target), flush=True)


def report_solvers(names, work, options):
    program = build("wafer-solvers.c", Path(work, "solvers"), options.target)
    plain = build("wafer-solvers.c", Path(work, "plain"))

    def row(title, target, figure):
        print(f"{title:42}{target:8}{figure:9.1f}" + verdict(figure <= target, options.target),
              flush=True)

    print(f"{'':42}{'target':>8}{'cycles':>9}")
    for name in names:
        solver = SOLVERS[name]
        cycles = measure_solver(program, plain, solver)
        if name != "cg":
            row(solver.title, solver.target,
                cycles / (solver.cells // solver.pes) ** 2 / solver.depth)
            continue
        row(solver.title, solver.target, cycles)
        half = solver.pes // 2
        smaller = measure_solver(program, plain, solver._replace(cells=half, pes=half))
        row("CG, each further PE along a side", CYCLES_FOR_EACH_PE, (cycles - smaller) / half)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=[*CASES, *SOLVERS],
                        help=" ".join([*CASES, *SOLVERS]))
    parser.add_argument("--target", choices=["wse2", "wse3"], default="wse3")
    parser.add_argument("--sides", default="16,64,256",
                        help="PEs a side for the bare stencils (default: %(default)s)")
    parser.add_argument("--libraries", default=HERE.parent.parent / "build" / "lib",
                        help="the folder of the plugin and the runtime")
    options = parser.parse_args()
    for unknown in sorted(set(options.cases) - {*CASES, *SOLVERS}):
        parser.error(f"there is no case '{unknown}'")

    os.environ["LD_LIBRARY_PATH"] = os.environ["LIBRARY_PATH"] = str(options.libraries)
    print(f"Cycles for each cell and step, on the simulator's model of {options.target}")
    with tempfile.TemporaryDirectory() as work:
        for known, report in (CASES, report_kernels), (SOLVERS, report_solvers):
            if chosen := [name for name in options.cases if name in known]:
                report(chosen, work, options)


if __name__ == "__main__":
    main()
