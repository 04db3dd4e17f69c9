"""Runs clang-tidy on the given files, with the build's flags for those that the build compiles."""
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"


def user_program_flags(path):
    """Tests and examples are compiled by lit, as a user would compile them."""
    standard = ["-std=c++23"] if path.suffix == ".cpp" else []
    includes = [ROOT, ROOT / "frontend" / "include", ROOT / "test" / "kernels"]
    includes += [ROOT / "test" / "frontend" / "Inputs", path.parent / "Inputs"]
    libraries = ["/usr/include/eigen3", subprocess.getoutput("llvm-config-22 --includedir")]
    libraries += subprocess.getoutput("mpicc --showme:incdirs").split()
    flags = [f"-I{path}" for path in includes] + [f"-isystem{path}" for path in libraries]
    return standard + ["-w"] + flags + ["-stdlib=libc++"] * ("<mdspan>" in path.read_text())


def main():
    commands = json.loads((BUILD / "compile_commands.json").read_text())
    built = {Path(command["file"]) for command in commands}

    def check(name):
        path = Path(name).resolve()
        flags = ["-p", BUILD] if path in built else ["--", *user_program_flags(path)]
        result = subprocess.run(
            ["clang-tidy-22", "--quiet", path, *flags], capture_output=True, text=True
        )
        if result.returncode:
            print(result.stdout, result.stderr, sep="", end="", flush=True)
        return result.returncode

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return int(any(list(pool.map(check, sys.argv[1:]))))


if __name__ == "__main__":
    sys.exit(main())
