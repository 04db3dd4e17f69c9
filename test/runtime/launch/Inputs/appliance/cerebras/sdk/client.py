"""Stands for a Wafer-Scale Cluster, as the SDK's "Appliance API Reference" describes it.

The worker has a folder of its own. With FORGETFUL set, no process outlives its command.
"""
import contextlib
import os
import shlex
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path


def record(*words):
    with open(os.environ["RECORD"], "a") as calls:
        print(*words, file=calls)


class Job:
    def __enter__(self):
        record("begin", type(self).__name__)
        self.folder = Path(tempfile.mkdtemp(dir=Path(os.environ["RECORD"]).parent, prefix="worker"))
        self.groups = []
        return self

    def __exit__(self, *_):
        self.end_processes()
        shutil.rmtree(self.folder)
        record("end", type(self).__name__)

    def end_processes(self):
        while self.groups:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.groups.pop(), signal.SIGKILL)

    def shell(self, command):
        process = subprocess.Popen(command, shell=True, cwd=self.folder, text=True,
                                   env=dict(os.environ, PYTHONPATH="", TMPDIR="/tmp"),
                                   start_new_session=True, stdin=subprocess.DEVNULL,
                                   stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        self.groups.append(process.pid)
        output = process.communicate()[0]
        if "FORGETFUL" in os.environ:
            self.end_processes()
            subprocess.run(["flock", "lock", "true"], cwd=self.folder)
        if process.returncode:
            raise RuntimeError(output)
        return output


class SdkCompiler(Job):
    def compile(self, codedir, layout, args, outdir):
        shutil.copytree(codedir, self.folder, dirs_exist_ok=True)
        self.shell(f"cslc {shlex.quote(layout)} {args}")
        return shutil.make_archive(f"{outdir}/cs_0123", "gztar", self.folder, "out")


class SdkLauncher(Job):
    def __init__(self, artifact_path, simulator=False):
        self.artifact = artifact_path

    def __enter__(self):
        super().__enter__()
        shutil.unpack_archive(self.artifact, self.folder)
        return self

    def stage(self, artifact_path):
        shutil.copy(artifact_path, self.folder)

    def run(self, *commands):
        return "".join(self.shell(command.replace("%CMADDR%", "allotted")) for command in commands)

    def download_artifact(self, artifact_name, out_path):
        return shutil.copy(self.folder / artifact_name, out_path)
