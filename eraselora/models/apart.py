"""An object that lives in a process of its own, which sees no GPU.

ZeroGPU forks its workers from the server, and they fail if the server has ever reached the CUDA driver.
Models reach it even on a CPU, and so do torch's optimisers.
"""

import multiprocessing
import operator
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from multiprocessing.managers import BaseManager, BaseProxy
from typing import Any

from eraselora.values.errors import EraseError


class _Steps(BaseProxy):
    _exposed_ = ("__next__", "close")

    def __iter__(self) -> "_Steps":
        return self

    def __next__(self) -> Any:
        return self._callmethod("__next__")

    def close(self) -> None:
        self._callmethod("close")


class _Host(BaseManager):
    make: Callable[..., Any]


_Host.register("make", operator.call, method_to_typeid={"stream": "steps"})
_Host.register("steps", proxytype=_Steps, create_method=False)


class Apart:
    """Stands for what `make` returns, whose `stream` is a generator. The process starts on the first call.

    Calls from several threads run side by side. If the process dies, the next call starts another.
    """

    def __init__(self, make: Callable[[], object], **variables: str) -> None:
        self._make, self._variables = make, {"CUDA_VISIBLE_DEVICES": "", "SPACES_ZERO_GPU": ""} | variables
        self._starting, self._proxy = threading.Lock(), None

    def __getattr__(self, method: str) -> Callable[..., Any]:
        def call(*arguments: object, **keywords: object) -> Any:
            with self._running() as proxy:
                return getattr(proxy, method)(*arguments, **keywords)

        return call

    def stream(self, *arguments: object, **keywords: object) -> Iterator[Any]:
        with self._running() as proxy, closing(proxy.stream(*arguments, **keywords)) as steps:
            yield from steps

    @contextmanager
    def _running(self) -> Iterator[Any]:
        with self._starting:
            if self._proxy is None:
                host = _Host(ctx=multiprocessing.get_context("spawn"))
                host.start(_settle, [self._variables])
                self._proxy = host.make(self._make)
            proxy = self._proxy
        try:
            yield proxy
        except (EOFError, ConnectionError) as error:
            if self._proxy is proxy:
                self._proxy = None
            raise EraseError("The models stopped, perhaps for lack of memory; try again.") from error


def _settle(variables: dict[str, str]) -> None:
    os.environ.update(variables)  # neither torch nor `spaces` is imported yet
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(0)
