"""Runs the kernels of xdsl.mlir on the simulated wafer, beside the same in NumPy."""
import sys
from pathlib import Path

import numpy as np

from kernel_abi import compile_folder, run_on_wafer

GRID = 11, 10, 9


def box(x=0, y=0, z=0, lower=(0, 0, 0)):
    """The stored box, moved. Arrays start at coordinate -2."""
    return tuple(slice(low + by + 2, high + by + 2)
                 for low, high, by in zip(lower, (7, 6, 5), (x, y, z)))


def rotate(now, following, old):
    for _ in range(4):
        following[box()] = (now[box(-1, 1, 1)] - now[box(0, 2, 1)]) / 4 + old[box()]
        now, following, old = following, old, now


def in_place(a, _):
    lower = 1, 2, 0
    a[box(lower=lower)] = a[box(x=-1, lower=lower)] + a[box(z=2, lower=lower)]


def buffers(a, profile, b, between):
    between[box()] = a[box(x=1)] * profile[1:7, None]
    b[box(lower=(0, 1, 0))] = between[box(y=-1, lower=(0, 1, 0))] + np.arange(2, 9)[:, None, None]


def spliced(a, b):
    b[box()] = np.where(np.arange(6)[:, None] < 2, a[box(x=-2)], a[box(x=2)])


def mirror(a, b):
    b[box()] = a[box()][:, :, ::-1]


def halves(a, b):
    b[box()] = a[box(x=-1)] * a[box(y=1, z=1)]


# Each with the shapes of its fields, how many of those are not scratch, and its scalars.
KERNELS = [(rotate, [GRID] * 3, 3, [np.int64(4)]), (in_place, [GRID] * 2, 1, []),
           (buffers, [GRID, 10, GRID, GRID], 3, []), (spliced, [GRID] * 2, 2, []),
           (mirror, [GRID] * 2, 2, []), (halves, [GRID] * 2, 2, [])]

for target in "wse2", "wse3":
    out = Path(sys.argv[2], target)
    compile_folder(Path(sys.argv[1]).read_text(), out, f"target={target}")
    for kernel, shapes, visible, scalars in KERNELS:
        for fabric in "64x64", "3x4":
            noise = np.random.default_rng(1)
            got = [noise.random(shape).astype("f2" if kernel is halves else "f4")
                   for shape in shapes]
            wanted = [array.copy() for array in got]
            kernel(*wanted)
            run_on_wafer(out / kernel.__name__, got, scalars, [[-2] * 3] * len(got),
                         TESSERA_FABRIC=fabric, TESSERA_SIM_SEED="1")
            for pair in list(zip(got, wanted))[:visible]:
                np.testing.assert_allclose(*pair, 0, 1e-6, err_msg=kernel.__name__)
print(len(KERNELS), "kernels agree")
