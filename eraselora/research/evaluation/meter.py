"""Seconds by stage, and peak memory."""

import threading
import time
from collections import defaultdict
from collections.abc import Iterable
from typing import Self

import psutil
import torch

from eraselora.result import Result
from eraselora.values.progress import Progress


class Meter:
    """Memory is what torch holds on the GPU if one is in use, and else the whole process's."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = defaultdict(float)
        self.peak_gb, self.steps = 0.0, 0  # of the adaptation
        self._on_gpu = torch.cuda.is_initialized()
        self._ended = threading.Event()
        self._watcher = threading.Thread(target=self._watch_memory, daemon=True)

    def __enter__(self) -> Self:
        if self._on_gpu:
            torch.cuda.synchronize()
            torch.cuda.reset_peak_memory_stats()
        self._watcher.start()
        self._last = time.perf_counter()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        self._watcher.join()
        if self._on_gpu:
            self.peak_gb = torch.cuda.max_memory_allocated() / 1e9

    def lap(self, stage: str) -> None:
        """The time since the last lap belongs to this stage."""
        if self._on_gpu:
            torch.cuda.synchronize()
        previous, self._last = self._last, time.perf_counter()
        self.seconds[stage] += self._last - previous

    def follow(self, events: Iterable[Progress | Result]) -> Result:
        for event in events:
            self.lap(event.stage if isinstance(event, Progress) else "paste")
            self.steps += isinstance(event, Progress) and event.stage == "adapt"
        assert isinstance(event, Result)
        return event

    def _watch_memory(self) -> None:
        process = psutil.Process()
        while not self._on_gpu:
            self.peak_gb = max(self.peak_gb, process.memory_info().rss / 1e9)
            if self._ended.wait(0.02):
                return
