"""The C++ simulator (Binding.cpp), and the settings that `cslc` leaves for the runtime."""
import ctypes
import os
import sys
from ctypes import c_char_p, c_int, c_size_t, c_uint64, c_void_p
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Sequence

ARCHITECTURES = ["wse2", "wse3"]
HALF_FORMATS = ["f16", "bf16", "cb16"]

_library = ctypes.CDLL(str(Path(__file__).with_name("libtessera-sim.so")))
_library.tesseraSimCreate.restype = c_void_p
_library.tesseraSimText.restype = c_void_p
_ARGUMENTS: dict[str, list[Any]] = {
    "Destroy": [],
    "Text": [c_void_p],
    "AddFile": [c_char_p, c_char_p, c_size_t],
    "AddImportPath": [c_char_p],
    "AddParam": [c_char_p, c_uint64],
    "AddColor": [c_char_p, c_int],
    "Compile": [c_char_p, c_void_p],
    "Source": [c_size_t],
    "TakeWarnings": [],
    "TakeLog": [],
    "Symbol": [c_char_p],
    "Variable": [c_int, c_int, c_char_p, c_size_t],
    "ParameterTypes": [c_char_p],
    "ToDevice": [c_int, c_void_p, c_size_t, c_void_p],
    "ToHost": [c_int, c_void_p, c_size_t, c_void_p],
    "Launch": [c_char_p, c_void_p, c_size_t],
    "WaitFor": [c_size_t],
    "Poll": [],
    "Stop": [],
}
for _name, _types in _ARGUMENTS.items():
    getattr(_library, "tesseraSim" + _name).argtypes = [c_void_p, *_types]


class SimulatorError(RuntimeError):
    """A program was refused, or a run failed."""


@dataclass
class Compilation:
    """All that it takes to compile the same program again, wherever its folder has been moved."""

    layout: str
    arch: str
    fabric_offsets: Sequence[int]
    fabric_dims: Sequence[int]
    buffers: Sequence[int]
    memcpy: bool
    fp16_format: str
    strict: bool
    params: dict[str, int]
    import_paths: list[str]
    sources: dict[str, str] = field(default_factory=dict)
    colors: dict[str, int] = field(default_factory=dict)
    channels: int = 1

    FILE = "bin/simulator.json"


def integers(values: Sequence[int]) -> Any:
    if any(abs(value) >= 2**31 for value in values):
        raise ValueError(f"a size or a position is out of range: {list(values)}")
    return (c_int * len(values))(*values)


class Simulator:
    def __init__(self, compilation: Compilation) -> None:
        self._handle = _library.tesseraSimCreate()
        self._destroy = _library.tesseraSimDestroy
        for path, text in compilation.sources.items():
            self.send("AddFile", path, text, len(os.fsencode(text)))
        for path in compilation.import_paths:
            self.send("AddImportPath", path)
        for name, value in compilation.params.items():
            self.send("AddParam", name, value)
        for name, value in compilation.colors.items():
            self.send("AddColor", name, value)
        settings = [
            ARCHITECTURES.index(compilation.arch),
            *compilation.fabric_offsets,
            *compilation.fabric_dims,
            *compilation.buffers,
            compilation.memcpy,
            HALF_FORMATS.index(compilation.fp16_format),
            compilation.strict,
            compilation.channels,
        ]
        self.call("Compile", compilation.layout, integers(settings))

    def __del__(self) -> None:
        self._destroy(self._handle)

    def send(self, name: str, *arguments: Any) -> int:
        encoded = [os.fsencode(a) if isinstance(a, str) else a for a in arguments]
        return int(getattr(_library, "tesseraSim" + name)(self._handle, *encoded))

    def call(self, name: str, *arguments: Any) -> int:
        result = self.send(name, *arguments)
        if result < 0:
            raise SimulatorError(self.text())
        return result

    def text(self) -> str:
        size = c_size_t()
        address = _library.tesseraSimText(self._handle, ctypes.byref(size))
        return os.fsdecode(ctypes.string_at(address, size.value))

    def take(self, what: str) -> str:
        """The "Warnings" or the "Log" since the last call."""
        self.send("Take" + what)
        return self.text()

    def print_warnings(self) -> None:
        sys.stderr.write(self.take("Warnings"))

    def sources(self) -> dict[str, str]:
        found: dict[str, str] = {}
        while self.send("Source", len(found)) == 0:
            path, _, found_text = self.text().partition("\0")
            found[path] = found_text
        return found
