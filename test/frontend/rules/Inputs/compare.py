"""usage: compare.py SCRATCH SOURCE [FLAG...]

Builds a program without the plugin, and with it in each mode. All builds must print the same
values, and the plugin's builds must make the same calls. Prints `CASE: PLAIN -> OURS` with the
number of op calls in each case; see harness.h.
"""
import subprocess
import sys

SANITIZERS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
MODES = [
    ["-O0"],
    ["-O2"],
    ["-O2", "-g"],
    ["-O0", "-g", *SANITIZERS],
    ["-O2", *SANITIZERS],
]


def run(program, source, flags):
    compiler = ["clang"] if source.endswith(".c") else ["clang++", "-std=c++20"]
    checks = ["-Wall", "-Werror", "-fverify-intermediate-code", "-fuse-ld=lld"]
    subprocess.run([*compiler, *checks, source, *flags, "-o", program], check=True)
    result = subprocess.run([program], capture_output=True, text=True)
    if result.returncode or not result.stdout:
        sys.exit(f"{flags}: status {result.returncode}\n{result.stdout}{result.stderr}")
    return result.stdout.splitlines(), result.stderr.splitlines()


def require_same(expected, found, mode):
    if expected != found:
        lines = [f"  {a!r} became {b!r}" for a, b in zip(expected, found) if a != b]
        sys.exit("\n".join([f"{mode} differs:", *lines]))


def main():
    program, source, *flags = sys.argv[1:]
    values, plain_calls = run(program, source, flags)
    first_calls = None
    for mode in MODES:
        our_values, calls = run(program, source, ["-fplugin=tessera", *mode, *flags])
        require_same(values, our_values, mode)
        first_calls = first_calls or calls
        require_same(first_calls, calls, mode)
    for plain, ours in zip(plain_calls, first_calls):
        print(plain, "->", ours.split()[-1])


if __name__ == "__main__":
    main()
