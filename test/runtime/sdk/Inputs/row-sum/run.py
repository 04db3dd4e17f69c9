import json
from pathlib import Path

import numpy as np
from cerebras.sdk.runtime.sdkruntimepybind import MemcpyDataType, MemcpyOrder, SdkRuntime

params = json.loads(Path("out/out.json").read_text())["params"]
width, length = int(params["width"]), int(params["length"])
copy = dict(streaming=False, data_type=MemcpyDataType.MEMCPY_32BIT, order=MemcpyOrder.ROW_MAJOR,
            nonblock=False)

runner = SdkRuntime("out")
values = runner.get_id("values")
runner.load()
runner.run()
runner.memcpy_h2d(values, np.arange(width * length, dtype=np.float32), 0, 0, width, 1, length,
                  **copy)
runner.launch("add_up", np.float32(0.5), nonblock=False)
sums = np.zeros(length, np.float32)
runner.memcpy_d2h(sums, values, width - 1, 0, 1, 1, length, **copy)
runner.stop()
print("sums:", sums.tolist())
