"""Compiles and runs on a Wafer-Scale Cluster, from its user node, with cerebras.sdk.client.

As a script it stands for cslc if given LAYOUT -o DIR FLAG..., and otherwise for device.py.
"""
import contextlib
import json
import signal
import sys
import tempfile
from pathlib import Path
from typing import Any, Dict, List, Optional

import numpy as np

import device

# SdkLauncher runs commands to their end, so device.py stays in the worker's background, where it
# holds `lock`. A worker that has none yet, or has ended it, starts one and takes `afresh`.
ASK = " ".join(f"""
    [ -p requests ] || mkfifo requests; exec 3<>requests 4>lock; : >log; request=next;
    if flock -n 4; then request=afresh;
      (cs_python device.py --cmaddr %CMADDR% <&3; :) >>log 2>&1 </dev/null & fi;
    exec 4>&-; cat $request >&3;
    until grep -q {device.DONE} log || flock -n lock true; do sleep 0.05; done; echo $request >>log
    """.split())
STOP = "echo 1<>requests; flock lock true"


def client() -> Any:
    try:
        from cerebras.sdk import client  # type: ignore
    except ImportError as error:
        raise RuntimeError(f"appliance mode needs the packages cerebras_appliance and cerebras_sdk "
                           f"in {sys.executable} ({error})") from None
    # Leaving a `with` block is what gives a job's system back.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    return client


def compile_program(layout: Path, output: Path, flags: List[str]) -> None:
    with client().SdkCompiler() as compiler, tempfile.TemporaryDirectory(dir=".") as drafts:
        made = compiler.compile(str(layout.parent), layout.name, " ".join([*flags, "-o", "out"]),
                                drafts)
        (output / "artifact").mkdir(parents=True, exist_ok=True)
        older = list((output / "artifact").iterdir())
        newer = Path(made).replace(output / "artifact" / Path(made).name)
        for path in set(older) - {newer}:
            path.unlink()


class Appliance(device.Device):
    """Each program is one job, which lasts until the next or until `stop`."""

    def __init__(self) -> None:
        super().__init__()
        self.job = contextlib.ExitStack()
        self.launcher: Any = None

    def stage(self, name: str, contents: Any) -> None:
        (self.files / name).write_bytes(contents)
        self.launcher.stage(str(self.files / name))

    def download(self, name: str) -> bytes:
        self.launcher.download_artifact(name, str(self.files / name))
        return (self.files / name).read_bytes()

    def ask(self, request: Dict[str, Any], afresh: Optional[Dict[str, Any]]) -> bool:
        """Returns whether the worker had to load the program."""
        for name, line in ("next", json.dumps(request)), ("afresh", afresh and json.dumps(afresh)):
            self.stage(name, f"{line or ''}\n".encode())
        self.launcher.run(ASK)
        log, _, taken = self.download("log").decode(errors="replace").strip().rpartition("\n")
        if device.DONE not in log:
            raise RuntimeError(f"cs_python ended on the appliance's worker:\n{log}")
        return taken == "afresh"

    def load(self, folder: str, width: int, height: int) -> None:
        self.stop()
        self.files = Path(self.job.enter_context(tempfile.TemporaryDirectory(dir=".")))
        artifact, = Path(folder, "artifact").resolve().iterdir()
        self.launcher = self.job.enter_context(client().SdkLauncher(str(artifact), simulator=False))
        self.launcher.stage(device.__file__)
        self.loading: Dict[str, Any] = {"load": ["out", width, height]}
        self.staged: List[str] = []
        self.ask(self.loading, self.loading)

    def run(self, function: str, inputs: Dict[str, Any], outputs: Dict[str, int],
            resumes: bool = False) -> Dict[str, Any]:
        for symbol, image in inputs.items():
            self.stage(f"{symbol}.in", np.ascontiguousarray(image).data)
        self.staged = sorted({*self.staged, *inputs})
        request: Dict[str, Any] = dict(function=function, inputs=list(inputs), outputs=outputs,
                                       resumes=resumes)
        afresh = None if resumes else {**request, **self.loading, "inputs": self.staged}
        if self.ask(request, afresh):
            print("the appliance's worker keeps no process between commands, so this call loaded "
                  "the program again", file=sys.stderr)
        return {symbol: np.frombuffer(self.download(f"{symbol}.out"), np.int32)
                for symbol in outputs}

    def stop(self) -> None:
        with self.job:
            if self.launcher:
                self.launcher.run(STOP)
        self.launcher = None

    def __exit__(self, failure: Any, *_: Any) -> None:
        with self.job:
            super().__exit__(failure)


if __name__ == "__main__":
    try:
        if sys.argv[1:]:
            compile_program(Path(sys.argv[1]), Path(sys.argv[3]), sys.argv[4:])
        else:
            with Appliance() as wafer:
                device.serve(wafer)
    except (OSError, RuntimeError) as error:
        sys.exit(str(error))
