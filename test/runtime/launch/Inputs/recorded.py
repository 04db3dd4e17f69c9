"""Runs a script with an SdkRuntime that records its use, and simulates even if given an address."""
import os
import runpy
import sys

from cerebras.sdk.runtime import sdkruntimepybind as sdk


def record(*words):
    with open(os.environ["RECORD"], "a") as calls:
        print(*words, file=calls)


class Recorded(sdk.SdkRuntime):
    def __init__(self, folder, cmaddr=None, suppress_simfab_trace=False):
        record("load on", cmaddr, "without traces" if suppress_simfab_trace else "with traces")
        super().__init__(folder)

    def stop(self):
        record("stop")
        super().stop()


sdk.SdkRuntime = Recorded
del sys.argv[0]
sys.path[0] = os.path.dirname(sys.argv[0])
runpy.run_path(sys.argv[0], run_name="__main__")
