#!/usr/bin/python3
"""Stands in for bash under lit, so that any command that fails ends the test.

lit joins RUN lines with `&&`, which switches `set -e` off. In a loop or a function, only the last
command could then fail. This runs each line alone, and refuses the forms that `set -e` ignores.
"""
import os
import re
import sys
from pathlib import Path

QUOTED = re.compile(r"""\\.|'[^']*'|"(\\.|[^"\\])*\"""")
LOOP_BODY = re.compile(r"; +do (.*); +done\b")
IGNORED = re.compile(r"&&|^ *! ")
HANDLED = re.compile(r"\|\||&& exit |^ *(if|elif|while|until) ")


def main():
    script = Path(sys.argv[1])
    lines = script.read_text().split(" &&\n")
    for line in lines:
        for body in LOOP_BODY.findall(QUOTED.sub("''", line)):
            for command in body.split(";"):
                if IGNORED.search(command) and not HANDLED.search(command):
                    sys.exit(f"error: in a loop, `{command.strip()}` can fail unnoticed; "
                             "write `;` for `&&`, and `not` for `!`")
    script.write_text("\n{ test $? = 0; } 2>/dev/null\n".join(lines))
    os.execvp("bash", ["bash", "-e", "-O", "inherit_errexit", script])


if __name__ == "__main__":
    main()
