"""Runs the folder of heat.mlir through its own run.py, and names the weight that explains it."""
import subprocess
import sys

import numpy as np

script = sys.argv[1] + "/run.py"
start = np.random.default_rng(1).random((2, 9, 9), "f")
np.save("a.npy", start[0])
np.save("b.npy", start[1])
arguments = ["color=a.npy", 'né\n"x"=b.npy', "lambda=9", "steps=3"]
for command in [sys.executable, script, "--compile", "--fabric=3x4"], ["cs_python", script]:
    if subprocess.run(command + arguments).returncode != 0:
        sys.exit(1)

for weight in 0.375, 0.625:
    u, v = start.copy()
    for _ in range(3):
        v[1:-1, 1:-1] = weight * u[:-2, 1:-1] + u[1:-1, 2:]
        u, v = v, u
    if np.allclose([v, u], [np.load("results/color_.npy"), np.load("results/n_x.npy")]):
        print("the weight is", weight)
