"""Runs the folder of shots.c through its run.py, and checks the traces against NumPy."""
import os
import subprocess
import sys

import numpy as np

os.chdir(sys.argv[1])
n, nz, nt, receivers, sx = 6, 5, 301, 70, 4
random = np.random.default_rng(1)
arrays = {name: random.random(shape, "f") for name, shape in dict(
    u=(n, n, nz), v=(n, n, nz), pulse=nt, traces=(nt, receivers), weight=receivers).items()}
arrays.update({name: random.integers(0, size - 1, receivers, "i4")
               for name, size in dict(x=n, y=n, z=nz).items()})
for name, cells in arrays.items():
    np.save(name, cells)
arguments = [f"{name}={name}.npy" for name in arrays]
arguments += f"receivers={receivers} sx={sx} n={n} nz={nz} nt={nt}".split()
subprocess.run([sys.executable, "run.py", "--compile", "--fabric", "2x3", *arguments], check=True)
subprocess.run(["cs_python", "run.py", *arguments], check=True)

u, v, pulse, traces, weight, x, y, z = arrays.values()
for t in range(nt):
    v[1:-1, 1:-1, 1:-1] = (0.1 * u[:-2, 1:-1, 1:-1] + 0.2 * u[1:-1, 2:, 1:-1] +
                           0.3 * u[1:-1, 1:-1, :-2] + 0.35 * u[1:-1, 1:-1, 1:-1])
    v[sx, 3, 2] += pulse[t]
    traces[t] = weight * v[x, y, z] + (1 - weight) * v[x + 1, y + 1, z + 1]
    u, v = v, u
np.testing.assert_allclose(np.load("results/traces.npy"), traces, 1e-5)
print("the traces agree")
