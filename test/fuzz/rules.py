"""Writes random programs that call ops, with mutations, aliases, branches and exceptions in
between, and checks that rules change neither their output nor their count of live objects."""
import re
from itertools import zip_longest

from campaign import (HERE, Failure, InvalidProgram, Outcome, drop_while, option_parser, require,
                      run, run_campaign, test_programs)
from generator.calls import Program

PROGRAMS_A_FILE = 20
# A file takes about a second of processor time to build.
COMPILE_SECONDS = 20
# Each file is built in its mode, and again with AddressSanitizer, which changes the IR.
MODES = ["-O0", "-O0 -g", "-O1", "-O0", "-O2"]


class Trial:
    def __init__(self, options, number, folder):
        self.options, self.folder = options, folder
        self.flags = (options.flags or MODES[number % len(MODES)]).split()

    @staticmethod
    def source(programs):
        lines = (line for program in programs for line in program.lines())
        return "\n".join(['#include "expressions.h"', *lines, ""])

    def build_and_run(self, name, flags, fault):
        build = run(["prlimit", f"--cpu={COMPILE_SECONDS}", "clang++-22", "-std=c++20", "-w",
                     "-fuse-ld=lld", "-fno-crash-diagnostics",
                     "-fno-caret-diagnostics", f"-I{HERE / 'Inputs'}",
                     f"-I{self.options.build / 'include'}", *flags, self.folder / "programs.cpp",
                     "-o", self.folder / name])
        require(build, f"the {name} build", fault)
        return build, require(run([self.folder / name]), f"the {name} program", fault)

    def check(self, programs):
        (self.folder / "programs.cpp").write_text(self.source(programs))
        _, plain = self.build_and_run("plain", [], InvalidProgram)
        flags = [f"-fplugin={self.options.build / 'lib' / 'tessera'}", "-Rpass=tessera",
                 "-fverify-intermediate-code", *self.flags]
        for extra in (["-fsanitize=address", "-O1" if "-O1" in flags else "-O0"], []):
            build, ours = self.build_and_run("sanitized" if extra else "rewritten", flags + extra,
                                             Failure)
            outputs = (result.stdout.split("case") for result in (plain, ours))
            for expected, found in zip_longest(*outputs, fillvalue=""):
                if found != expected:
                    raise Failure(f"the output of program {expected.split('_')[0]} differs")

        outcome = Outcome(passed=len(programs))
        outcome.counts["rules applied"] = build.stderr.count("applied rule")
        # Each function reports how many ops it called, which shows that rewritten code ran.
        calls = [set(re.findall(r"^case(\d+)(_.*)", result.stderr, re.M))
                 for result in (plain, ours)]
        outcome.counts["programs whose op calls changed"] = len(
            {seed for seed, _ in calls[0] - calls[1]})
        return outcome

    @staticmethod
    def shrink(program, still_fails):
        drop_while(program.functions, still_fails)
        for _, lines in program.functions:
            drop_while(lines, still_fails)


def main():
    options = option_parser(__doc__).parse_args()
    run_campaign(options, PROGRAMS_A_FILE, lambda number, seeds, folder: test_programs(
        Trial(options, number, folder), [Program(seed) for seed in seeds]))


if __name__ == "__main__":
    main()
