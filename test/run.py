"""Runs the lit and GoogleTest suites, or the given paths under test/, and prints one summary."""
import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

SOURCE = Path(__file__).resolve().parent
SUITES = SOURCE.parent / "build" / "test"


def main():
    paths = [SUITES / Path(path).resolve().relative_to(SOURCE) for path in sys.argv[1:]]
    report = SUITES / "results.json"
    report.unlink(missing_ok=True)
    tools = subprocess.check_output(["llvm-config-22", "--bindir"], text=True).strip()
    lit = [Path(tools) / "lit", "-sv", "--no-progress-bar", "-o", report]
    status = subprocess.call(lit + (paths or [SUITES, SUITES / "unit"]))
    if report.exists():
        codes = Counter(test["code"] for test in json.loads(report.read_text())["tests"])
        passed = codes["PASS"]
        skipped = codes["UNSUPPORTED"] + codes["SKIPPED"]
        failed = codes.total() - passed - skipped
        print(f"{passed} passed, {failed} failed" + (f", {skipped} skipped" if skipped else ""))
    return status


if __name__ == "__main__":
    sys.exit(main())
