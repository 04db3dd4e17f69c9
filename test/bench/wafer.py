"""Measures cycles for each cell and step on a PE of the simulated wafer.

A figure is the difference between two step counts, over the steps and the cells of one PE.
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

HERE = Path(__file__).resolve().parent

Case = namedtuple("Case", "title block steps published target")
CASES = {
    "star7": Case("7-point, a column of 900", (1, 1, 900), (1, 2), 17, 8.5),
    "wave25": Case("25-point wave, a column of 900", (1, 1, 900), (1, 2), 64, 32),
    "star5": Case("2-D 5-point, 8 x 8 cells", (8, 8, 1), (10, 30), 14, 6.5),
}
# The most that a figure may change with the size of the fabric.
DRIFT = 0.05


def count_cycles(program, kernel, side, steps):
    x, y, z = CASES[kernel].block
    settings = {"TESSERA_LOG": "1", "TESSERA_FABRIC": f"{side}x{side}"}
    log = subprocess.run([program, kernel, *map(str, (x * side, y * side, z, steps))],
                         env={**os.environ, **settings}, stderr=subprocess.PIPE, text=True).stderr
    found = re.search(rf" {side}x{side} PEs, (\d+) cycles", log)
    if not found:
        sys.exit(f"{kernel} did not run on {side}x{side} PEs:\n{log}")
    return int(found[1])


def measure(program, kernel, side):
    few, many = CASES[kernel].steps
    cycles = count_cycles(program, kernel, side, many) - count_cycles(program, kernel, side, few)
    return cycles / (many - few) / prod(CASES[kernel].block)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernels", nargs="*", default=list(CASES), help=" ".join(CASES))
    parser.add_argument("--target", choices=["wse2", "wse3"], default="wse3")
    parser.add_argument("--sides", default="16,64,256", help="PEs a side (default: %(default)s)")
    parser.add_argument("--libraries", default=HERE.parent.parent / "build" / "lib",
                        help="the folder of the plugin and the runtime")
    options = parser.parse_args()
    sides = [int(side) for side in options.sides.split(",")]

    os.environ["LD_LIBRARY_PATH"] = os.environ["LIBRARY_PATH"] = str(options.libraries)
    with tempfile.TemporaryDirectory() as work:
        program = Path(work, "kernels")
        subprocess.run(["clang-22", "-O2", "-fplugin=tessera", HERE / "wafer-kernels.c",
                        f"-fplugin-arg-tessera-target={options.target}", "-ltessera-rt",
                        "-o", program], check=True)
        print(f"Cycles for each cell and step, on the simulator's model of {options.target}")
        print(f"{'':32}{'published':>10}{'target':>8}" + "".join(f"{f'{n}x{n}':>9}" for n in sides))
        for kernel in options.kernels:
            case = CASES[kernel]
            figures = [measure(program, kernel, side) for side in sides]
            drift = max(figures) / min(figures) - 1
            verdict = "met" if max(figures) <= case.target and drift <= DRIFT else "MISSED"
            print(f"{case.title:32}{case.published:10}{case.target:8}" +
                  "".join(f"{figure:9.2f}" for figure in figures) + f"  drift {drift:.1%}" +
                  (f"  {verdict}" if options.target == "wse3" else ""), flush=True)


if __name__ == "__main__":
    main()
