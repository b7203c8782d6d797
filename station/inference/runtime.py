"""ONNX Runtime, with its telemetry off."""

import os

from onnx import ModelProto

# Its official builds report to Microsoft from the moment that they are imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

from onnxruntime import InferenceSession, SessionOptions


def session(model: ModelProto) -> InferenceSession:
    """It computes on the calling thread, and any number of threads may call it at once."""
    options = SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_cpu_mem_arena = False  # Each member would keep a heap of its own.
    return InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])
