"""Calls a compiled kernel on NumPy arrays, as runtime/KernelAbi.h lays down."""
import ctypes
import os
import subprocess
from pathlib import Path

import numpy as np


def compile_folder(ir, out, *options):
    """Takes stencil IR to a folder of CSL, and returns the folder."""
    pipeline = "--stencil-to-csl=" + " ".join([f"out={out}", *options])
    subprocess.run(["tessera-opt", pipeline, "-o", os.devnull], input=ir, text=True, check=True)
    return max(Path(out).iterdir(), key=lambda folder: (folder / "kernel.json").stat().st_mtime_ns)


def pack_fields(arrays, lowers=None):
    words = []
    for array, lower in zip(arrays, lowers or [[0] * 3] * len(arrays)):
        origin = array.ctypes.data - sum(low * stride for low, stride in zip(lower, array.strides))
        words += [origin, array.ndim, 0, array.itemsize, 1]
        for low, size, stride in zip(lower, array.shape, array.strides):
            words += [low, low + size, stride, 0]
        words += [0] * 4 * (3 - array.ndim)
    return np.array(words + [0], np.int64)


def pack_scalars(scalars):
    bits = [int.from_bytes(np.asarray(scalar).tobytes(), "little") for scalar in scalars]
    return np.array(bits + [0], np.uint64)


def address(array):
    return ctypes.c_void_p(array.ctypes.data)


def run_on_wafer(folder, arrays, scalars=(), lowers=None, **environment):
    """Updates the arrays, and returns the results' words. A failure ends the process."""
    os.environ.update(environment)
    texts = [text for path in Path(folder).iterdir() if path.is_file()
             for text in (path.name.encode(), path.read_bytes())]
    fields, words, results = pack_fields(arrays, lowers), pack_scalars(scalars), np.zeros(8, "u8")
    ctypes.CDLL("libtessera-rt.so").tesseraRunOnWafer(
        Path(folder).name.encode(), (ctypes.c_char_p * len(texts))(*texts),
        ctypes.c_int64(len(texts) // 2), address(fields), address(words), address(results))
    return results
