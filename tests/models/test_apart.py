import os
import signal

import pytest

from eraselora import EraseError
from eraselora.models.apart import Apart


class Counter:
    closed = False

    def facts(self):
        return os.getpid(), os.environ["CUDA_VISIBLE_DEVICES"], self.closed

    def refuse(self):
        raise EraseError("No.")

    def stream(self, count):
        try:
            yield from range(count)
        finally:
            self.closed = True


def test_calls_streams_and_refusals_cross_to_a_process_that_sees_no_gpu():
    counter = Apart(Counter)
    steps = counter.stream(5)
    assert next(steps) == 0
    assert counter.facts()[1:] == ("", False)
    steps.close()
    assert counter.facts()[2]
    assert list(counter.stream(3)) == [0, 1, 2]
    with pytest.raises(EraseError, match=r"^No\.$"):
        counter.refuse()


def test_a_process_that_died_costs_one_call():
    counter = Apart(Counter)
    os.kill(first := counter.facts()[0], signal.SIGTERM)
    with pytest.raises(EraseError, match="try again"):
        counter.facts()
    assert counter.facts()[0] not in (first, os.getpid())
