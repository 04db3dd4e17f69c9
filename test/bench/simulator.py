"""Times whole programs that run the 7-point stencil on the simulated wafer, a column to a PE."""
import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
LIBRARIES = HERE.parent.parent / "build" / "lib"

# Width and height in PEs, depth in cells, steps. Each of the last three has ten times the PEs.
CASES = [(64, 64, 256, 10), (75, 99, 8, 2), (237, 314, 8, 2), (750, 994, 8, 2)]


def run(program, case):
    """Returns the seconds and the peak megabytes."""
    start = time.perf_counter()
    with subprocess.Popen([program, "star7", *map(str, case)], stderr=subprocess.PIPE, text=True,
                          env={**os.environ, "TESSERA_LOG": "1"}) as child:
        log = child.stderr.read()
        _, status, usage = os.wait4(child.pid, 0)
    if status != 0 or f" {case[0]}x{case[1]} PEs" not in log:
        sys.exit(f"star7 did not run on {case[0]}x{case[1]} PEs:\n{log}")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3, help="the best of this many counts")
    options = parser.parse_args()

    os.environ["LD_LIBRARY_PATH"] = os.environ["LIBRARY_PATH"] = str(LIBRARIES)
    with tempfile.TemporaryDirectory() as work:
        program = Path(work, "kernels")
        subprocess.run(["clang-22", "-O2", "-fplugin=tessera", HERE / "wafer-kernels.c",
                        "-fplugin-arg-tessera-target=wse3", "-ltessera-rt", "-o", program],
                       check=True)
        print(f"{'PEs':>11}{'depth':>7}{'steps':>7}{'seconds':>9}{'MB':>7}{'us/PE':>8}")
        for case in CASES:
            width, height, depth, steps = case
            seconds, megabytes = min(run(program, case) for _ in range(options.runs))
            print(f"{width:5} x {height:3}{depth:7}{steps:7}{seconds:9.2f}{megabytes:7.0f}"
                  f"{1e6 * seconds / width / height:8.1f}", flush=True)


if __name__ == "__main__":
    main()
