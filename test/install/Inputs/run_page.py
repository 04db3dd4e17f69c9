"""usage: run_page.py PAGE PREFIX

Runs a page's `sh` and `console` blocks in one shell, against an installation in PREFIX instead of
/usr/local. In a `console` block, each line under a `$ ` command must be in that command's output,
in order; `...` stands for any text.
"""
import os
import re
import subprocess
import sys
from pathlib import Path

SEPARATOR = "\x1e"


def commands_of(page):
    found = []
    for kind, block in re.findall(r"^```(sh|console)\n(.*?)^```$", page, re.S | re.M):
        for line in block.replace("\\\n", "").splitlines():
            if kind == "sh" or line.startswith("$ "):
                found.append((line.removeprefix("$ "), []))
            else:
                found[-1][1].append(line)
    return found


def run(commands, prefix):
    script = "set -e\n" + "".join(
        command.replace("/usr/local", '"$PREFIX"') + f"\nprintf '{SEPARATOR}'\n"
        for command, _ in commands
    )
    environment = dict(os.environ, PREFIX=prefix, PATH=f"{prefix}/bin:{os.environ['PATH']}")
    for name in "CPATH", "LIBRARY_PATH", "LD_LIBRARY_PATH":
        environment.pop(name, None)
    # These stand in for what an installation in /usr/local arranges.
    if any("-fplugin=tessera" in command for command, _ in commands):
        environment.update(LD_LIBRARY_PATH=f"{prefix}/lib", LIBRARY_PATH=f"{prefix}/lib")
    result = subprocess.run(
        ["bash", "-c", script],
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    outputs = result.stdout.split(SEPARATOR)
    if result.returncode:
        sys.exit(f"failed: {commands[len(outputs) - 1][0]}\n{outputs[-1]}")
    for (command, expected), output in zip(commands, outputs):
        lines = iter(output.splitlines())
        for line in expected:
            pattern = ".*".join(map(re.escape, line.rstrip().split("...")))
            if line != "..." and not any(re.fullmatch(pattern, got.rstrip()) for got in lines):
                sys.exit(f"{command}\ndid not print: {line}\nbut:\n{output}")
    print(len(commands), "commands ran")


if __name__ == "__main__":
    run(commands_of(Path(sys.argv[1]).read_text()), sys.argv[2])
