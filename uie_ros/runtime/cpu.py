"""The `cpu` backend: ONNX Runtime."""

from typing import Any

import onnxruntime
from numpy.typing import NDArray

from uie_ros.runtime.bundle import GRAPH, Arrays, Bundle

onnxruntime.disable_telemetry_events()  # for a program that imported it before this package


class CpuRunner:
    def __init__(self, bundle: Bundle, threads: int = 1) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        # Spinning between calls would take a core from the vehicle's other work.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        self._session = onnxruntime.InferenceSession(
            str(bundle.folder / GRAPH), options, providers=["CPUExecutionProvider"]
        )

    def __call__(self, inputs: Arrays) -> NDArray[Any]:
        return self._session.run(None, inputs)[0]
