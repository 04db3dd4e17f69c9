"""`SdkRuntime`, on the simulator. Commands queue up, and run when something waits for one."""
import enum
import json
import math
import os
import signal
import sys
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Optional, Sequence

import numpy as np
from numpy.typing import DTypeLike, NDArray

from tessera_sdk.native import Compilation, Simulator, SimulatorError, integers


class MemcpyDataType(enum.Enum):
    MEMCPY_32BIT = 0
    MEMCPY_16BIT = 1


class MemcpyOrder(enum.Enum):
    ROW_MAJOR = 0
    COL_MAJOR = 1


@dataclass(frozen=True)
class Task:
    """A command, by the number of commands up to and including it."""

    count: int


_PARAMETER_TYPES: dict[str, Any] = {
    "i16": np.int16, "u16": np.uint16, "f16": np.float16, "bool": np.uint16,
    "i32": np.int32, "u32": np.uint32, "f32": np.float32,
}


def _argument_bits(value: Any, type_name: str) -> int:
    dtype = np.dtype(_PARAMETER_TYPES.get(type_name, np.uint16))
    if dtype.kind != "f":
        limits = np.iinfo(dtype)
        if not isinstance(value, (int, np.integer, np.bool_)):
            raise TypeError(f"expected an argument of type {type_name}, found {value!r}")
        # A NumPy scalar of the right width gives its bits, whatever its sign.
        fits = limits.min <= int(value) <= limits.max
        if not fits and getattr(value, "itemsize", 0) != dtype.itemsize:
            raise ValueError(f"{value} does not fit in {type_name}")
        return int(value) & 0xFFFFFFFF
    return int(np.array(value, dtype).view(f"u{dtype.itemsize}"))


def _words(array: NDArray[Any]) -> NDArray[Any]:
    if not isinstance(array, np.ndarray) or array.itemsize != 4:
        raise TypeError("a host array is a NumPy array with 32 bits for each element, "
                        "even for MEMCPY_16BIT")
    return array


def __getattr__(name: str) -> Any:
    if name.startswith("_"):
        raise AttributeError(name)
    raise ImportError(f"{name} is not supported by Tessera's simulator, which runs programs from "
                      "cslc but has no SdkLayout")


class SdkRuntime:
    # What debug_util reads.
    latest: Optional["SdkRuntime"] = None

    def __init__(self, bindir: Any, cmaddr: Optional[str] = None, *,
                 suppress_simfab_trace: bool = False, simfab_numthreads: int = 0,
                 msg_level: str = "WARNING", memcpy_required: bool = True,
                 simulator: bool = True) -> None:
        if cmaddr:
            raise SimulatorError(f"this is Tessera's simulator, and cannot reach {cmaddr}; "
                                 "put the Cerebras SDK first on PATH")
        saved = Path(bindir) / Compilation.FILE
        if not saved.is_file():
            raise SimulatorError(f"'{bindir}' holds no program compiled by Tessera's cslc")
        SdkRuntime.latest = None
        compilation = Compilation(**json.loads(saved.read_text()))
        self.folder, self.offsets = Path(bindir).resolve(), compilation.fabric_offsets
        self._simulator = Simulator(compilation)
        # cslc has shown these.
        self._simulator.take("Warnings")
        self._simulator.take("Log")
        self._stage = "new"
        self._count = 0
        self._arrays: list[tuple[int, NDArray[Any]]] = []
        self._has_logged = False

    def _require(self, stage: str, action: str) -> None:
        if self._stage != stage:
            raise SimulatorError(f"{action} is out of order: call load(), run(), the commands "
                                 "and stop(), in that order")

    def _simulate(self, name: str, *arguments: Any) -> int:
        # Python would hold an interrupt back until the simulation returned.
        is_main = threading.current_thread() is threading.main_thread()
        handler = signal.signal(signal.SIGINT, signal.SIG_DFL) if is_main else None
        try:
            return self._simulator.call(name, *arguments)
        finally:
            if handler is not None:
                signal.signal(signal.SIGINT, handler)
            self._simulator.print_warnings()
            if log := self._simulator.take("Log"):
                with open("sim.log", "ab" if self._has_logged else "wb") as file:
                    file.write(os.fsencode(log))
                self._has_logged = True

    def _enqueue(self, name: str, *arguments: Any) -> Task:
        self._require("running", "a command")
        self._simulator.call(name, *arguments)
        self._count += 1
        return Task(self._count)

    def _copy(self, name: str, symbol: int, array: NDArray[Any], shape: Sequence[int],
              streaming: bool, data_type: MemcpyDataType, order: MemcpyOrder) -> Task:
        settings = integers([*map(int, shape), order.value, data_type.value, bool(streaming)])
        task = self._enqueue(name, int(symbol), array.ctypes.data, array.size, settings)
        self._arrays.append((task.count, array))
        return task

    def load(self) -> None:
        self._require("new", "load()")
        self._stage = "loaded"

    def run(self) -> None:
        self._require("loaded", "run()")
        self._stage = "running"
        SdkRuntime.latest = self

    def stop(self) -> None:
        self._require("running", "stop()")
        self._stage = "stopped"
        self._simulate("Stop")

    def get_id(self, name: str) -> int:
        return self._simulator.call("Symbol", name)

    def memcpy_h2d(self, dest: int, src: NDArray[Any], px: int, py: int, w: int, h: int,
                   elem_per_pe: int, *, streaming: bool = False,
                   data_type: MemcpyDataType = MemcpyDataType.MEMCPY_32BIT,
                   order: MemcpyOrder = MemcpyOrder.ROW_MAJOR, nonblock: bool = False) -> Task:
        # The command runs later, so it keeps the values of this moment.
        return self._copy("ToDevice", dest, _words(src).flatten(), (px, py, w, h, elem_per_pe),
                          streaming, data_type, order)

    def _broadcast(self, axis: int, dest: int, src: NDArray[Any], px: int, py: int, w: int, h: int,
                   elem_per_pe: int, **options: Any) -> Task:
        shape = [h, w, elem_per_pe]
        order = "F" if options.get("order") == MemcpyOrder.COL_MAJOR else "C"
        line: Any = _words(src)
        line_shape = shape[:axis] + [1] + shape[axis + 1:]
        line = line.ravel()[: math.prod(line_shape)].reshape(line_shape, order=order)
        whole: Any = np.broadcast_to(line, shape)
        return self.memcpy_h2d(dest, whole.ravel(order), px, py, w, h, elem_per_pe, **options)

    def memcpy_h2d_rowbcast(self, *arguments: Any, **options: Any) -> Task:
        return self._broadcast(1, *arguments, **options)

    def memcpy_h2d_colbcast(self, *arguments: Any, **options: Any) -> Task:
        return self._broadcast(0, *arguments, **options)

    def memcpy_d2h(self, dest: NDArray[Any], src: int, px: int, py: int, w: int, h: int,
                   elem_per_pe: int, *, streaming: bool = False,
                   data_type: MemcpyDataType = MemcpyDataType.MEMCPY_32BIT,
                   order: MemcpyOrder = MemcpyOrder.ROW_MAJOR, nonblock: bool = False) -> Task:
        if not (_words(dest).flags.c_contiguous and dest.flags.writeable):
            raise TypeError("the host array of memcpy_d2h must be contiguous and writable")
        task = self._copy("ToHost", src, dest, (px, py, w, h, elem_per_pe), streaming, data_type,
                          order)
        if not nonblock:
            self.task_wait(task)
        return task

    def launch(self, symbol: str, *arguments: Any, nonblock: bool = False) -> Task:
        self._simulator.call("ParameterTypes", symbol)
        types = self._simulator.text().splitlines()
        if len(types) != len(arguments):
            raise TypeError(f"'{symbol}' takes {len(types)} arguments, not {len(arguments)}")
        return self.call(symbol, np.array(list(map(_argument_bits, arguments, types)), np.uint32))

    def call(self, symbol: str, arguments: Any, *, nonblock: bool = False) -> Task:
        """The older form of `launch`, whose arguments are 32-bit patterns."""
        array = np.asarray(arguments)
        bits = array.flatten() if array.itemsize == 4 else array.astype(np.uint32).flatten()
        return self._enqueue("Launch", symbol, bits.ctypes.data, bits.size)

    def task_wait(self, task: Task) -> None:
        self._simulate("WaitFor", task.count)
        self._arrays = [(count, array) for count, array in self._arrays if count > task.count]

    def is_task_done(self, task: Task) -> bool:
        return self._simulate("Poll") >= task.count

    def variables(self, x: int, y: int, name: str) -> list[bytes]:
        """The bytes of each variable of this name on a PE; every module instance has its own."""
        if self._stage == "running":
            self._simulate("Poll")
        count = self._simulator.call("Variable", int(x), int(y), name, 0)
        found = []
        for index in range(count):
            self._simulator.call("Variable", int(x), int(y), name, index)
            found.append(os.fsencode(self._simulator.text()))
        return found

    def read_symbol(self, x: int, y: int, symbol_name: str,
                    dtype: DTypeLike = np.uint8) -> NDArray[Any]:
        found = self.variables(x, y, symbol_name.rpartition(".")[2])
        if len(found) != 1:
            raise SimulatorError(f"PE ({x}, {y}) uses {len(found) or 'no'} variables named "
                                 f"'{symbol_name}'")
        return np.frombuffer(found[0], dtype).copy()

    def dump_core(self, corefile: str) -> None:
        print(f"warning: Tessera's simulator writes no core file, such as '{corefile}'",
              file=sys.stderr)

    dump_elf_core = dump_core

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"SdkRuntime.{name} is not supported by Tessera's simulator")
