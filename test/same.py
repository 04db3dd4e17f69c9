"""Builds a program with and without the plugin, and fails unless both print the same.

usage: same.py OUTPUT SOURCE [FLAG...] [-- ARGUMENTS]...

Prints the compiler's messages, and then each distinct line of the run's log, for FileCheck. A test
must check for the line that shows the path it means to test. Any other `original` line, and any
warning, fails the test unless the flag --allow-original is given.
"""
import os
import subprocess
import sys
from itertools import groupby
from pathlib import Path

BY_CHOICE = ("(on trial)", "(faster here)")


def run(command, **environment):
    result = subprocess.run(
        command, capture_output=True, text=True, env={**os.environ, **environment}, timeout=300
    )
    if result.returncode:
        sys.exit(f"{' '.join(command)} ended with status {result.returncode}:\n{result.stderr}")
    return result


def main():
    groups = [list(group) for cut, group in groupby(sys.argv[1:], "--".__eq__) if not cut]
    (output, source, *flags), *runs = groups
    strict = "--allow-original" not in flags
    flags = [flag for flag in flags if flag != "--allow-original"]
    compiler = ["clang"] if source.endswith(".c") else ["clang++", "-std=c++23"]
    compiler += ["-O2", f"-I{Path(__file__).parent / 'frontend' / 'Inputs'}", source]
    compiler += ["-fno-caret-diagnostics", "-lm"]

    plain_flags = [flag for flag in flags if "tessera" not in flag]
    run(compiler + plain_flags + ["-w", "-o", f"{output}.plain"])
    plugin = ["-fplugin=tessera", "-Rpass=tessera", "-Rpass-missed=tessera"]
    plugin += ["-Werror"] if strict else []
    print(run(compiler + flags + plugin + ["-o", f"{output}.tessera"]).stderr, end="")

    # Left to themselves, the small grids of a test would only ever run in inline loops.
    schedules = [os.environ.get("TESSERA_SCHEDULE", "")]
    if not schedules[0] and not any("target=wse" in flag for flag in flags):
        schedules.append("eager")
    log = {}
    for arguments in runs or [[]]:
        wanted = run([f"{output}.plain", *arguments]).stdout
        for schedule in schedules:
            got = run([f"{output}.tessera", *arguments], TESSERA_LOG="1", TESSERA_SCHEDULE=schedule)
            log.update((line, None) for line in got.stderr.splitlines()
                       if "tessera:" == line[:8] and not line.endswith(BY_CHOICE))
            for want, have in zip(wanted.splitlines() + [""], got.stdout.splitlines() + [""]):
                if want != have:
                    sys.exit(f"with {arguments} {schedule}, the plain build prints\n  {want}\n"
                             f"and ours\n  {have}")
        if not wanted:
            sys.exit("the program printed nothing to compare")
    print(*log, sep="\n")
    if strict and any(": original" in line for line in log):
        sys.exit("the original code ran:\n" + "\n".join(log))


if __name__ == "__main__":
    main()
