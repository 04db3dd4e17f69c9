"""Reads the PEs' memory after a run. Positions are in the fabric, not in the rectangle."""
import struct
from pathlib import Path
from typing import Any, Optional

import numpy as np
from numpy.typing import DTypeLike, NDArray

from cerebras.sdk.runtime.sdkruntimepybind import SdkRuntime
from tessera_sdk.native import SimulatorError


def _parse_trace(data: bytes) -> list[Any]:
    """The records of libraries/debug.csl."""
    values: list[Any] = []
    while len(data) >= 2 + (size := data[1] if data else 0):
        letter, payload = chr(data[0]), data[2:2 + size]
        values.append(payload.decode(errors="replace") if letter == "s" else
                      struct.unpack_from("<" + letter, payload.ljust(8, b"\0"))[0])
        data = data[2 + size + size % 2:]
    return values


class debug_util:
    def __init__(self, bindir: Any, cmaddr: Optional[str] = None) -> None:
        latest = SdkRuntime.latest
        if not latest or latest.folder != Path(bindir).resolve():
            raise SimulatorError("Tessera's simulator writes no core file, so debug_util reads "
                                 f"only this process's latest run, which is not of '{bindir}'")
        self._runtime = latest

    def _in_rectangle(self, col: int, row: int) -> tuple[int, int]:
        left, top = self._runtime.offsets
        return col - left, row - top

    def get_symbol(self, col: int, row: int, symbol: str, dtype: DTypeLike) -> NDArray[Any]:
        return self._runtime.read_symbol(*self._in_rectangle(col, row), symbol, dtype)

    def get_symbol_rect(self, rectangle: Any, symbol: str, dtype: DTypeLike) -> NDArray[Any]:
        """Indexed by column, and then by row."""
        (col, row), (width, height) = rectangle
        return np.array([[self.get_symbol(col + x, row + y, symbol, dtype) for y in range(height)]
                         for x in range(width)])

    def read_trace(self, col: int, row: int, key: str) -> list[Any]:
        for trace in self._runtime.variables(*self._in_rectangle(col, row), "debug_trace"):
            used, capacity, key_size = struct.unpack_from("<3H", trace)
            words, rest = trace[6:6 + 2 * used], trace[6 + 2 * capacity:]
            if rest[:key_size] == key.encode():
                return _parse_trace(words)
        # An instance that never records anything takes no memory.
        return []
