"""Drives a wafer or the SDK's simulator, under cs_python. It alone calls SdkRuntime.

As a script it serves another process. Each line of its input is a request in JSON, with any of:

  load      the folder of a compiled program, and its width and height
  function  what to launch, after copying in each SYMBOL.in of `inputs`, and before copying out so
            many words to each SYMBOL.out of `outputs`
  resumes   whether that goes on from what the last function computed
"""
import argparse
import json
import sys
from pathlib import Path
from typing import Any, Dict, Optional

import numpy as np

DONE = "tessera-done"


class Device:
    """Holds one program at a time. An image is a buffer's words on all PEs, row by row."""

    def __init__(self, cmaddr: Optional[str] = None) -> None:
        self.cmaddr = cmaddr
        self.runtime: Any = None

    def load(self, folder: str, width: int, height: int) -> None:
        from cerebras.sdk.runtime import sdkruntimepybind as sdk  # type: ignore

        self.stop()
        self.width, self.height = width, height
        self.how = dict(streaming=False, data_type=sdk.MemcpyDataType.MEMCPY_32BIT,
                        order=sdk.MemcpyOrder.ROW_MAJOR, nonblock=False)
        self.runtime = sdk.SdkRuntime(folder, cmaddr=self.cmaddr, suppress_simfab_trace=True)
        self.runtime.load()
        self.runtime.run()

    def run(self, function: str, inputs: Dict[str, Any], outputs: Dict[str, int],
            resumes: bool = False) -> Dict[str, Any]:
        """Copies images in, launches the function, and returns images of the given sizes."""
        region, pes = (0, 0, self.width, self.height), self.width * self.height
        for symbol, image in inputs.items():
            words = np.ascontiguousarray(image).ravel()
            self.runtime.memcpy_h2d(self.runtime.get_id(symbol), words, *region,
                                    words.size // pes, **self.how)
        self.runtime.launch(function, nonblock=False)
        images = {symbol: np.zeros(size, np.int32) for symbol, size in outputs.items()}
        for symbol, image in images.items():
            self.runtime.memcpy_d2h(image, self.runtime.get_id(symbol), *region,
                                    image.size // pes, **self.how)
        return images

    def stop(self) -> None:
        if self.runtime:
            self.runtime.stop()
        self.runtime = None

    def __enter__(self) -> "Device":
        return self

    def __exit__(self, failure: Any, *_: Any) -> None:
        # A program that has failed may never stop.
        if not failure:
            self.stop()


def serve(device: Device) -> None:
    """Until the input ends, or has an empty line."""
    while line := sys.stdin.readline().strip():
        request = json.loads(line)
        if "load" in request:
            device.load(*request["load"])
        if "function" in request:
            inputs = {symbol: np.fromfile(f"{symbol}.in", np.int32) for symbol in request["inputs"]}
            images = device.run(request["function"], inputs, request["outputs"], request["resumes"])
            for symbol, image in images.items():
                Path(f"{symbol}.out").write_bytes(image.data)
        print(DONE, flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cmaddr", metavar="IP:PORT", help="the address of a real system")
    try:
        with Device(parser.parse_args().cmaddr) as wafer:
            serve(wafer)
    except (OSError, RuntimeError) as error:
        sys.exit(str(error))
