"""Replaying a step as one CUDA graph: at 512 px, launching its kernels takes longer than running them."""

from collections.abc import Callable

import torch
from torch import Tensor

WARM_UP_CALLS = 2


class Replayed[Outputs]:
    """`work` has no side effect and never reads a value back. A call overwrites the last one's outputs."""

    def __init__(self, work: Callable[..., Outputs]) -> None:
        self._work, self._graph = work, torch.cuda.CUDAGraph()
        self._inputs: list[Tensor] = []

    def __call__(self, *inputs: Tensor) -> Outputs:
        if not self._inputs:
            self._capture([each.clone() for each in inputs])
        for held, given in zip(self._inputs, inputs, strict=True):
            held.copy_(given)
        self._graph.replay()
        return self._outputs

    def _capture(self, inputs: list[Tensor]) -> None:
        side = torch.cuda.Stream()
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            for _ in range(WARM_UP_CALLS):
                self._work(*inputs)
        torch.cuda.current_stream().wait_stream(side)
        with torch.cuda.graph(self._graph, capture_error_mode="thread_local"):
            self._outputs = self._work(*inputs)
        self._inputs = inputs
