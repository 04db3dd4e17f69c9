"""Builds heat.cpp three ways (plain, host, wafer), runs them and compares the results."""
import filecmp
import os
import subprocess
import sys
import tempfile
from array import array
from pathlib import Path

EXAMPLES = Path(__file__).resolve().parent
BUILD = EXAMPLES.parent / "build"
OUT = BUILD / "demo"
ENVIRONMENT = {**os.environ, "LD_LIBRARY_PATH": str(BUILD / "lib"), "TESSERA_LOG": "1"}
WAFER_TOLERANCE = 2e-5

FLAGS = {
    "plain": ["-Wno-unknown-attributes"],
    "host": ["-fplugin=tessera"],
    "wafer": ["-fplugin=tessera", "-fplugin-arg-tessera-target=wse3",
              f"-fplugin-arg-tessera-out={OUT / 'csl'}", f"-L{BUILD / 'lib'}", "-ltessera-rt"],
}


def run(build: str, side: int, steps: int, output: Path) -> tuple[float, str]:
    """The seconds that the time loop took, and Tessera's log."""
    result = subprocess.run([str(OUT / build), str(side), str(steps), str(output)],
                            env=ENVIRONMENT, capture_output=True, text=True)
    if result.returncode:
        sys.exit(f"The {build} build failed:\n{result.stderr}")
    return float(result.stdout), result.stderr.strip()


def compare_host(folder: Path, side: int, steps: int) -> bool:
    print(f"\nHost: {side}^3 cells, {steps} steps, the best of three runs", flush=True)
    rounds = [[run(build, side, steps, folder / build) for build in ("plain", "host")]
              for _ in range(3)]
    plain, _ = min(times[0] for times in rounds)
    host, log = min(times[1] for times in rounds)
    same = filecmp.cmp(folder / "plain", folder / "host", shallow=False)
    print(f"  {log}\n  plain {plain:.3f} s, Tessera {host:.3f} s: speed-up {plain / host:.1f}x")
    print(f"  agreement with plain: {'the same bits' if same else 'DIFFERENT'}")
    return same


def compare_wafer(folder: Path, side: int, steps: int) -> bool:
    print(f"\nWafer (simulated): {side}^3 cells, {steps} steps", flush=True)
    logs = [run(build, side, steps, folder / build)[1] for build in FLAGS]
    plain, host, wafer = (array("f", (folder / build).read_bytes()) for build in FLAGS)
    error = max(abs(a - b) / abs(a) for a, b in zip(plain, wafer))
    print(f"  {logs[-1]}\n  agreement with plain: host {'exact' if host == plain else 'DIFFERENT'},"
          f" wafer within {error:.1e} (allowed: {WAFER_TOLERANCE:.0e})")
    return host == plain and error <= WAFER_TOLERANCE


def main() -> int:
    side = int(sys.argv[1]) if len(sys.argv) > 1 else 400
    OUT.mkdir(exist_ok=True)
    for build, flags in FLAGS.items():
        command = ["clang++-22", "-O3", "-march=native", "-fopenmp", "heat.cpp", *flags]
        print(f"{build}: {' '.join(command)}", flush=True)
        command += ["-o", str(OUT / build)]
        subprocess.run(command, cwd=EXAMPLES, env=ENVIRONMENT, check=True)
    with tempfile.TemporaryDirectory() as folder:
        agree = [compare_host(Path(folder), side, 64), compare_wafer(Path(folder), 24, 10)]
    print(f"\nThe CSL is in {OUT / 'csl' / 'heat'}")
    return int(not all(agree))


if __name__ == "__main__":
    sys.exit(main())
