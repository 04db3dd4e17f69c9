"""usage: scan.py [FILE...] [-- FLAGS]

Times `tessera scan` against `clang++-22 -O2 -c`, file by file, as the best of five runs.
"""
import os
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TOOL = os.environ.get("TESSERA", ROOT / "build" / "bin" / "tessera")


def seconds(command):
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start


def main():
    words = sys.argv[1:] + ["--"]
    files, flags = words[: words.index("--")], words[words.index("--") + 1:-1]
    if not files:
        files = sorted((ROOT / "test" / "kernels").glob("*.cpp"))
        files += sorted((ROOT / "examples" / "tutorial").glob("*.cpp"))
        flags = ["-std=c++23", "-fopenmp"]
    totals = [0, 0]
    for file in map(Path, files):
        compiler = "clang-22" if file.suffix == ".c" else "clang++-22"
        commands = [
            [TOOL, "scan", file, "--", *flags],
            [compiler, "-O2", "-c", file, "-o", os.devnull, *flags],
        ]
        scan, build = map(min, zip(*([seconds(c) for c in commands] for _ in range(5))))
        totals = [totals[0] + scan, totals[1] + build]
        print(f"{file.name:20} scan {scan:6.3f} s, compile {build:6.3f} s: {scan / build:.2f}x")
    print(f"all files: {totals[0] / totals[1]:.2f}x")


if __name__ == "__main__":
    main()
