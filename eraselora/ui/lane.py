"""Long jobs, in turn. They run on the server's own threads, so a dropped connection does not end one."""

import contextvars
import io
import logging
import queue
import secrets
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from PIL import Image

from eraselora import EraseError

MAX_WAITING = 48
PIXELS_AT_ONCE = (
    50_000_000  # of the running jobs' photos, which their memory follows. A larger one runs alone
)
EVENT_SECONDS = 8
BROKEN = "Something went wrong on the server; your work is as it was."


class Cancelled(Exception):
    pass


class Job:
    """`work` runs once, and says how it is going through `report`."""

    def __init__(self, work: Callable[["Job"], None], pixels: int = 0) -> None:
        self.key, self.work, self.pixels = secrets.token_hex(16), work, pixels
        self.status = self.charts = self.error = ""
        self.preview: tuple[int, bytes] | None = None  # its number, and a JPEG
        self.adapting = self.queued = self.cancelled = self.ended = False
        self.wants_event = True  # from Gradio, whose context tells ZeroGPU whose quota to use
        self._news, self._contexts = threading.Event(), queue.SimpleQueue[contextvars.Context]()

    def report(self, status: str, preview: Image.Image | None = None) -> None:
        if self.cancelled:
            raise Cancelled
        if preview:
            preview.save(content := io.BytesIO(), "JPEG", quality=88)
            self.preview = 1 + (self.preview[0] if self.preview else 0), content.getvalue()
        self.status = status
        self._news.set()

    def take_event(self) -> None:
        if self.wants_event:
            self.wants_event = False
            self._contexts.put(contextvars.copy_context())

    def renew_context(self) -> None:
        """Ask the page for another event, and go on in its context. A program sends none."""
        self.wants_event = True
        with suppress(queue.Empty):
            for variable, value in self._contexts.get(timeout=EVENT_SECONDS).items():
                variable.set(value)

    def cancel(self) -> None:
        self.cancelled = True

    def run(self) -> None:
        try:
            self.report("")
            self.work(self)
        except Cancelled:
            pass
        except EraseError as error:
            self.error = str(error)
        except Exception:  # the lane must outlive whatever one photo does
            logging.getLogger(__name__).exception("A job failed.")
            self.error = BROKEN
        self.ended, self.preview = True, None
        self._news.set()

    def follow(self) -> Iterator[None]:
        """Yields when there is news, or after a second. Closing it cancels the job."""
        try:
            while not self.ended:
                self._news.wait(1)
                self._news.clear()
                yield
        finally:
            self.cancel()
        if self.error:
            raise EraseError(self.error)


class Lane:
    def __init__(self, width: int) -> None:
        self._threads, self._lock = ThreadPoolExecutor(width), threading.Condition()
        self._waiting, self._pixels = list[Job](), 0

    def join(self, job: Job) -> None:
        """Call it from a Gradio event: the job keeps that context, where ZeroGPU finds whose quota to use."""
        with self._lock:
            if job.queued:
                job.take_event()
                return
            job.queued, job.wants_event = True, False
            self._waiting = [each for each in self._waiting if not each.cancelled]
            if len(self._waiting) >= MAX_WAITING:
                job.ended, job.error = True, "Too many people are waiting; try again in a minute."
                return
            self._waiting.append(job)
        self._threads.submit(contextvars.copy_context().run, self._run, job)

    def ahead_of(self, job: Job) -> int:
        waiting = [each for each in self._waiting if not each.cancelled]
        return waiting.index(job) if job in waiting else 0

    def _run(self, job: Job) -> None:
        def may_start() -> bool:
            has_room = not self._pixels or self._pixels + job.pixels <= PIXELS_AT_ONCE
            return job.cancelled or (has_room and not self.ahead_of(job))

        with self._lock:
            while not self._lock.wait_for(may_start, timeout=1):  # a cancel wakes nobody
                pass
            self._waiting, self._pixels = (
                [each for each in self._waiting if each is not job],
                self._pixels + job.pixels,
            )
            self._lock.notify_all()
        job.run()
        with self._lock:
            self._pixels -= job.pixels
            self._lock.notify_all()
