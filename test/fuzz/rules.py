"""Writes random programs that call ops, with mutations, aliases, branches and exceptions in
between, and checks that rules change neither their output nor their count of live objects."""
import argparse
import random
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
BUILD = HERE.parents[1] / "build"
FUNCTIONS = 8
SECONDS = 20


class Writer:
    """Each statement is one line, or a pair of lines around others, so that a failure can be
    shrunk by dropping lines."""

    def __init__(self, rng):
        self.rng = rng
        self.lines = []
        self.objects = ["p", "q", "global"]
        self.pointers = ["alias"]
        self.names = 0
        self.last_op = "neg"

    def object(self):
        """Mostly a recent one, so that calls feed each other."""
        if self.rng.random() < 0.6:
            return self.objects[-1]
        return self.rng.choice(self.objects)

    def number(self):
        return self.rng.choice(["1", "2", "2", "3", "k", "k", "k + 1"])

    def call(self, depth=2):
        partners = {"neg": ["neg", "add", "wrapped"], "take": ["take", "neg"], "push": ["pop"],
                    "mul": ["mul", "add"], "offset": ["neg"], "wrapped": ["neg", "wrapped"]}

        def operand():
            return self.call(depth - 1) if depth and self.rng.random() < 0.3 else self.object()

        x = operand()
        ops = ["neg", "take", "wrapped", "add", "sub", "mul", "offset", "push"]
        op = self.rng.choice(partners.get(self.last_op, ops) if self.rng.random() < 0.7 else ops)
        self.last_op = op
        if op in ("add", "sub"):
            return f"{op}({operand()}, {x})"
        if op == "mul":
            return f"mul({x}, {self.number()})"
        if op == "offset":
            return f"offset({x}, {self.rng.choice(self.pointers)})"
        return f"{op}({x})"

    def declare(self, kind, value, names):
        self.names += 1
        self.lines.append(f"{kind}v{self.names} = {value};")
        names.append(f"v{self.names}")

    def nest(self, opening, closing, depth):
        objects, pointers = self.objects[:], self.pointers[:]
        self.lines.append(opening)
        self.block(self.rng.randint(1, 4), depth + 1)
        self.lines.append(closing)
        self.objects, self.pointers = objects, pointers

    def write(self, statement, target):
        self.lines.append(statement.replace("TARGET", target))
        self.objects.append(target)

    def block(self, count, depth=0):
        rng, add = self.rng, self.lines.append

        def anything():
            return rng.choice(self.objects)

        def test():
            return rng.choice(["k % 2", "k > 1", "k == 2", "k"])

        statements = [
            (16, lambda: self.declare("T ", self.call(), self.objects)),
            (2, lambda: self.declare("T ", self.object(), self.objects)),
            # Pointers follow the memory that a move hands on, so its new owner must outlive them.
            (0 if depth else 2,
             lambda: self.declare("T ", f"static_cast<T &&>({self.object()})", self.objects)),
            (2, lambda: self.declare("T ", f"make<T>(k, {self.names}, 5)", self.objects)),
            (1, lambda: self.declare("T &", f"{test()} ? {anything()} : {anything()}",
                                     self.objects)),
            (1, lambda: self.declare("T ", f"{test()} ? {self.call()} : {self.call()}",
                                     self.objects)),
            (1, lambda: self.declare("unsigned *", f"&{self.object()}.v[1]", self.pointers)),
            (6, lambda: self.write(f"TARGET = {self.call()};", self.object())),
            (1, lambda: self.write(f"TARGET = {self.object()};", anything())),
            (4, lambda: self.write(f"bump(TARGET, {self.number()});", self.object())),
            (4, lambda: self.write(f"turn(TARGET, {self.object()});", anything())),
            (1, lambda: add(f"{anything()}.v[{rng.randrange(3)}] += 11;")),
            (1, lambda: add(f"*{rng.choice(self.pointers)} += 13;")),
            (1, lambda: add(f"show(*{rng.choice(self.pointers)}), show(depth);")),
            (1, lambda: add(f"disturb({anything()});")),
            (1, lambda: add(f"{self.call()};")),
            (3, lambda: add(f"print({self.call()});")),
            (2, lambda: add(f"print({self.object()});")),
            (2, lambda: add(f"show(head({self.object()}));")),
            (1, lambda: add(f"failIf({test()});")),
            (1, lambda: add(f"if ({test()}) return;")),
        ]
        if depth < 2:
            statements += [
                (2, lambda: self.nest(f"if ({test()}) {{", "}", depth)),
                (2, lambda: self.nest("for (unsigned i = 0; i < k; ++i) {", "}", depth)),
                (1, lambda: self.nest("{", "}", depth)),
                (1, lambda: self.nest("try {", f"}} catch (char) {{ print({anything()}); }}",
                                      depth)),
            ]
        weights, actions = zip(*statements)
        for action in rng.choices(actions, weights, k=count):
            action()
        add(f"print({self.objects[-1]});")


def generate(seed):
    rng = random.Random(seed)
    lines = [f'#include "{HERE}/Inputs/algebra.h"']
    for index in range(FUNCTIONS):
        kind = rng.choice(["Big", "Small", "Owner"])
        writer = Writer(rng)
        writer.block(rng.randint(3, 12))
        lines += [
            f"namespace n{index} {{ using T = {kind};"
            " void body(T &p, T &q, unsigned *alias, unsigned k) {",
            *(line.replace("global", f"global{kind}") for line in writer.lines),
            f"}} CASE(case{index}) {{ drive(body, global{kind}); }} }}",
        ]
    return lines


def build_and_run(source, flags):
    program = source.with_suffix("")
    command = ["clang++-22", "-std=c++20", "-w", "-fuse-ld=lld", f"-I{BUILD / 'include'}"]
    log = ""
    for step in ([*command, *flags, source, "-o", program], [program]):
        result = subprocess.run(["timeout", "--verbose", str(SECONDS), *step],
                                capture_output=True, text=True)
        log += result.stderr
        if result.returncode:
            return None, log
    return result.stdout, log


def check(lines, seed, scratch):
    """Returns what went wrong, if anything, and how many rules fired. Raises ValueError if the
    program is wrong without the plugin."""
    source = scratch / "program.cpp"
    source.write_text("\n".join(lines) + "\n")
    expected, log = build_and_run(source, [])
    if expected is None:
        raise ValueError(log)
    mode = [["-O0", "-fsanitize=address"], ["-O1"], ["-O0", "-g"]][seed % 3]
    found, log = build_and_run(source, [f"-fplugin={BUILD / 'lib' / 'tessera'}", *mode,
                                        "-Rpass=tessera", "-fverify-intermediate-code"])
    problem = None if found == expected else log[-2000:] if found is None else "the output differs"
    return problem, log.count("applied rule")


def shrink(lines, seed, scratch):
    def still_fails(candidate):
        try:
            return check(candidate, seed, scratch)[0]
        except ValueError:
            return False

    starts = [i for i, line in enumerate(lines) if line.startswith("namespace")]
    for start, end in zip(starts, [*starts[1:], len(lines)]):
        if still_fails(lines[:1] + lines[start:end]):
            lines = lines[:1] + lines[start:end]
            break
    for index in reversed(range(2, len(lines) - 1)):
        if still_fails(lines[:index] + lines[index + 1:]):
            del lines[index]
    return lines


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="of the first program")
    parser.add_argument("--count", type=int, default=100, help="of programs")
    arguments = parser.parse_args()
    firings = []
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(arguments.seed, arguments.seed + arguments.count):
            lines = generate(seed)
            problem, fired = check(lines, seed, Path(folder))
            if problem:
                print(f"seed {seed}: {problem}", flush=True)
                sys.exit("\n".join(shrink(lines, seed, Path(folder))))
            firings.append(fired)
    print(f"{len(firings)} programs from seed {arguments.seed} agree; rules fired in "
          f"{sum(map(bool, firings))}, {sum(firings)} times in all")


if __name__ == "__main__":
    main()
