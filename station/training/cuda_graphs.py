"""On a GPU, a training step is hundreds of tiny kernels, and launching them takes longer than running them."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Lock

import torch
from torch import Tensor

EAGER_STEPS = 2  # cuDNN and the optimiser must have set themselves up before a step is recorded.
TrainingStep = Callable[..., None]
_recording = Lock()
_idle: list[torch.cuda.Stream] = []


@contextmanager
def replayed(step: TrainingStep, device: torch.device) -> Iterator[TrainingStep]:
    """`step`, which takes tensors only. On CUDA it is recorded once for each shape of input, and then replayed."""
    if device.type != "cuda":
        yield step
        return
    seen: Counter[tuple[torch.Size, ...]] = Counter()
    graphs: dict[tuple[torch.Size, ...], tuple[torch.cuda.CUDAGraph, tuple[Tensor, ...]]] = {}

    def replay(*inputs: Tensor) -> None:
        shapes = tuple(tensor.shape for tensor in inputs)
        if shapes not in graphs:
            with _recording:
                seen[shapes] += 1
                if seen[shapes] <= EAGER_STEPS:
                    step(*inputs)
                    return
                graphs[shapes] = _record(step, inputs), inputs
        graph, places = graphs[shapes]
        for place, tensor in zip(places, inputs, strict=True):
            place.copy_(tensor)
        graph.replay()

    with _recording:  # Each member has a stream, so that their kernels overlap. cuBLAS keeps memory for every one.
        stream = _idle.pop() if _idle else torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        yield replay
    stream.synchronize()
    with _recording:
        graphs.clear()
        torch.cuda.empty_cache()  # Nothing else can use what a graph has reserved.
        _idle.append(stream)


def _record(step: TrainingStep, inputs: tuple[Tensor, ...]) -> torch.cuda.CUDAGraph:
    graph = torch.cuda.CUDAGraph()
    graph.capture_begin(capture_error_mode="thread_local")
    step(*inputs)
    graph.capture_end()
    return graph
