"""Long jobs, in turn. They run on the server's own threads, so a reload does not end one."""

import contextvars
import logging
import queue
import secrets
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from eraselora import EraseError, Progress
from eraselora.ui import ON_ZEROGPU
from eraselora.ui.running.monitor import Monitor
from eraselora.ui.running.workers import lower_priority

MAX_WAITING = 48
PIXELS_AT_ONCE = 50_000_000  # in the running jobs' photos, which bounds memory. A larger photo runs alone
WATCHED_SECONDS = 3  # a tab asks for news five times a second, or once while it is hidden
EVENT_SECONDS = 8
BROKEN = "Something went wrong on the server; your work is as it was."


class Stopped(Exception):
    """Raised inside a job's work, to end it."""


class QueuedJob:
    """`work` gets the job, calls its `report` often, and sets its `result`. It may be begun again."""

    def __init__(self, work: Callable[["QueuedJob"], None], pixels: int = 0) -> None:
        self.key, self.work, self.pixels, self.monitor = secrets.token_hex(8), work, pixels, Monitor()
        self.result: Any = None
        self.error = ""
        self.submitted = self.running = self.giving_way = self.ended = False
        self.wants_event = True  # from Gradio, whose context tells ZeroGPU whose quota to use
        self.context, self._contexts = contextvars.Context(), queue.SimpleQueue[contextvars.Context]()
        self.news = threading.Event()
        self._watchers: dict[int, float] = {}  # when each last asked. A duplicated tab is a second one
        self._was_left = False

    def watch(self, watcher: object) -> None:
        self._watchers[id(watcher)], self._was_left = time.monotonic(), False

    def leave(self, watcher: object) -> None:
        """This cancels the job, unless another watcher goes on asking for it."""
        self._watchers.pop(id(watcher), None)
        self._was_left = True

    @property
    def is_watched(self) -> bool:
        return any(time.monotonic() - asked < WATCHED_SECONDS for asked in self._watchers.copy().values())

    @property
    def is_cancelled(self) -> bool:
        return self._was_left and not self.is_watched

    def report(self, progress: Progress) -> None:
        if self.giving_way or self.is_cancelled:
            raise Stopped
        self.monitor.take(progress)
        self.news.set()

    def take_event(self) -> None:
        if self.wants_event:
            self.wants_event = False
            self._contexts.put(contextvars.copy_context())

    def renew_context(self) -> None:
        """Ask the page for another Gradio event, and go on in its context. A program sends none."""
        self.wants_event = True
        with suppress(queue.Empty):
            for variable, value in self._contexts.get(timeout=EVENT_SECONDS).items():
                variable.set(value)


class JobQueue:
    """Runs `width` jobs at once, in the order that they came.

    A job that nobody watches keeps its place, but is passed over. If it is running when another needs its
    turn, it is stopped, and begins again once its tab is back.
    """

    def __init__(self, width: int) -> None:
        self._width, self._jobs, self._lock = width, list[QueuedJob](), threading.Lock()
        # A stopped job runs on until its next report, and the next one does not wait for that.
        self._threads = ThreadPoolExecutor(2 * width, initializer=None if ON_ZEROGPU else lower_priority)

    def submit(self, job: QueuedJob) -> None:
        """Call it from a Gradio event: the job runs in that event's context."""
        with self._lock:
            if job.submitted:
                job.take_event()
                return
            job.submitted, job.wants_event, job.context = True, False, contextvars.copy_context()
            if len(self._waiting()) < MAX_WAITING:
                self._jobs.append(job)
            else:
                job.error, job.ended = "Too many people are waiting; try again in a minute.", True
        self.update()

    def follow(self, job: QueuedJob) -> Iterator[None]:
        """Submit a job, and yield whenever there is news until it has its result. Closing this cancels it."""
        job.watch(self)
        self.submit(job)
        try:
            while job.result is None and not job.ended:
                job.news.wait(0.5)
                job.news.clear()
                job.watch(self)
                self.update()
                yield
        finally:
            job.leave(self)
        if job.result is None:
            raise EraseError(job.error or BROKEN)

    def ahead_of(self, job: QueuedJob) -> int:
        with self._lock:
            return waiting.index(job) if job in (waiting := self._waiting()) else 0

    def update(self) -> None:
        """Start the jobs whose turn it is. There is no timer: whoever waits for a job keeps calling this."""
        with self._lock:
            for job in self._jobs:
                job.ended |= job.is_cancelled and not job.running
            self._jobs = [job for job in self._jobs if job.running or not job.ended]
            for job in self._waiting():
                for other in self._jobs:
                    other.giving_way |= other.running and not other.is_watched and not self._has_room(job)
                if not self._has_room(job):
                    break
                job.running = True
                self._threads.submit(job.context.copy().run, self._run, job)

    def _waiting(self) -> list[QueuedJob]:
        return [job for job in self._jobs if job.is_watched and not (job.running or job.ended)]

    def _has_room(self, job: QueuedJob) -> bool:
        running = [each for each in self._jobs if each.running]
        fits = not running or sum(each.pixels for each in running) + job.pixels <= PIXELS_AT_ONCE
        staying = sum(not each.giving_way for each in running)
        return fits and staying < self._width and len(running) < 2 * self._width

    def _run(self, job: QueuedJob) -> None:
        ended = True
        try:
            job.work(job)
        except Stopped:
            ended, job.monitor = False, Monitor()
        except EraseError as error:
            job.error = error.sentence
        except Exception:  # the queue must outlive whatever one photo does
            logging.getLogger(__name__).exception("A job failed.")
            job.error = BROKEN
        with self._lock:
            job.ended, job.running, job.giving_way, job.monitor.preview = ended, False, False, None
        job.news.set()
        self.update()
