"""Checks that a program built for the wafer prints the cells that its plain build prints.

usage: compare.py [--fabric WxH] [--tolerance T] PLAIN WAFER [ARGUMENT...]

By default it runs on the whole wafer and on 3 x 4 PEs, each with its own task order and buffer
depths. Integers must be equal, and other numbers within 2e-5 of the line's largest. It prints the
kernels' log lines.
"""
import argparse
import os
import subprocess
import sys

import numpy as np


def run(command, **settings):
    done = subprocess.run(command, env={**os.environ, **settings}, capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(f"{command[0]} failed under {settings}:\n{done.stderr}")
    return done


def compare(wanted, got, where, tolerance):
    name, _, wanted = wanted.rpartition(":")
    wanted, got = wanted.split(), got.rpartition(":")[2].split()
    if not any("." in cell or cell in ("inf", "-inf", "nan", "-nan") for cell in wanted):
        assert got == wanted, f"{name} differs {where}"
        return
    wanted, got = np.array(wanted, float), np.array(got, float)
    assert np.isfinite(wanted).all(), name
    np.testing.assert_allclose(got, wanted, 0, tolerance * abs(wanted).max(),
                               err_msg=f"{name} {where}")


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--fabric")
    parser.add_argument("--tolerance", type=float, default=2e-5)
    parser.add_argument("command", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    plain, wafer, *arguments = options.command
    wanted = run([plain, *arguments]).stdout.splitlines()
    assert wanted
    for seed, fabric in enumerate([options.fabric] if options.fabric else ["", "3x4"], 1):
        done = run([wafer, *arguments], TESSERA_LOG="1", TESSERA_FABRIC=fabric,
                   TESSERA_SIM_SEED=str(seed))
        got = done.stdout.splitlines()
        assert len(got) == len(wanted)
        for pair in zip(wanted, got):
            compare(*pair, f"on the fabric '{fabric}'", options.tolerance)
        print(*(line for line in done.stderr.splitlines() if line.startswith("tessera:")), sep="\n")


if __name__ == "__main__":
    main()
