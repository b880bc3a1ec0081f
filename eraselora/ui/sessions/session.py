"""One browser tab's work, as a history of steps, and the table of all tabs."""

import copy
import threading
import time
from collections import deque
from dataclasses import replace
from typing import Any

from eraselora import EraseError
from eraselora.ui.running.queue import QueuedJob
from eraselora.ui.sessions.offers import Offers
from eraselora.ui.sessions.scratch import KEPT_SECONDS
from eraselora.ui.sessions.steps import Step
from eraselora.ui.sessions.storage import Stored
from eraselora.ui.settings import Settings
from eraselora.values.scene import Mask

MOST_STEPS = 200
SESSION_BYTES = 10**9  # on disk. Beyond this, the session's oldest steps are dropped
ALL_BYTES, MOST_SESSIONS = 10 * 10**9, 2000  # beyond these, the sessions that have been idle longest are
SET_ASIDE = "The result is set aside: press Erase to fill with this change, or Undo to bring it back."


class Session:
    """Hold its `lock` while changing it."""

    def __init__(self) -> None:
        self.past: deque[Step] = deque(maxlen=MOST_STEPS)  # ends with the current step
        self.future: list[Step] = []
        self.files: set[Stored[Any]] = set()  # that those steps use
        self.settings = Settings()
        self._own_settings: Settings | None = None  # while those of a scene or a link stand in for them
        self.job: QueuedJob | None = None  # the erase that began on the current step
        self.trained: Step | None = None  # the last result with an adapter, which the next erase may reuse
        # A picture's key, what is offered in it, and where the suggestions lie.
        self.offers: tuple[str, Offers, Stored[Mask] | None] = "", Offers(), None
        self.memo_key = ""  # under which the models remember its last edited picture
        self.link_keys: dict[str, str] = {}  # that delete an API client's links, by what each link shows
        self.done: deque[str] = deque(maxlen=32)  # the ids of recent requests, so that a repeat counts once
        self.said: list[str] = []  # in answer to the last of them
        self.lock, self.seen = threading.RLock(), time.monotonic()

    def copy(self) -> "Session":
        with self.lock:
            twin = copy.copy(self)
            twin.past, twin.future, twin.done = self.past.copy(), self.future.copy(), self.done.copy()
        twin.lock = threading.RLock()
        return twin

    @property
    def step(self) -> Step:
        if not self.past:
            raise EraseError("There is no photo on this page; choose one, or try an example.")
        return self.past[-1]

    @property
    def running(self) -> QueuedJob | None:
        """The job, unless it has failed."""
        return self.job if self.job and (self.job.result or not self.job.ended) else None

    def showing(self, picture: str) -> Step:
        """The current step, if the tab shows the same picture. Nobody gets one that they have not seen."""
        if self.running:
            raise EraseError("An erase is under way; wait for its result, or cancel it.")
        if self.step.picture.key != picture:
            raise EraseError("The picture has changed since; look at it, and then press that again.")
        return self.step

    def advance(self, step: Step) -> None:
        self.cancel()
        self.future.clear()
        self.past.append(step)
        while True:
            self.files = set().union(*(each.files() for each in self.past))
            if len(self.past) <= 2 or sum(each.size for each in self.files) <= SESSION_BYTES:
                return
            self.past.popleft()

    def open(self, step: Step, settings: Settings | None = None) -> None:
        """Go on to another photo. Settings that come with it also end with it."""
        self.advance(step)
        own = self._own_settings or self.settings
        self.settings, self._own_settings = settings or own, settings and own

    def amend(self, subject: Step) -> None:
        """Go on from a change to the current step's subject."""
        if self.step.subject is not self.step:
            self.said.append(SET_ASIDE)
        self.advance(subject)

    def undo(self) -> None:
        if len(self.past) > 1:
            self.cancel()
            self.future.append(self.past.pop())

    def redo(self) -> None:
        if self.future:
            self.cancel()
            self.past.append(self.future.pop())

    def cancel(self) -> None:
        if self.job:
            self.job.leave(self)
        self.job = None

    def show(self, result: Step) -> None:
        if result is self.step:  # the job only added to its erase
            return self.cancel()
        self.advance(result)
        self.settings = replace(self.settings, seed=result.erasure.settings.seed)
        self.trained = result if result.erasure.adapter else self.trained

    def collect(self) -> None:
        """Take the job's result, if it has one. Only a request from the tab changes what the tab shows."""
        if self.job and self.job.result:
            self.show(self.job.result)


class Sessions:
    """By an id that only the tab itself knows. Each load of the page has a new one."""

    def __init__(self) -> None:
        self._sessions: dict[str, Session] = {}
        self._lock = threading.Lock()

    def get(self, name: str) -> Session:
        """An unknown id gets an empty session, which is remembered once it is `put`. So does a lost one."""
        session = self._sessions.get(name)
        if session is None or not session.step.picture.file.path.exists():
            return Session()
        session.seen = time.monotonic()
        return session

    def put(self, name: str, session: Session) -> None:
        if session.past:
            with self._lock:
                self._sessions[name], session.seen = session, time.monotonic()
            self.sweep()

    def resume(self, name: str, earlier: str) -> None:
        """Begin with a copy of an earlier session: a reload cannot be told from a duplicated tab."""
        if name not in self._sessions:
            self.put(name, self.get(earlier).copy())

    def sweep(self) -> None:
        with self._lock:
            room, counted, oldest = ALL_BYTES, set[Stored[Any]](), time.monotonic() - KEPT_SECONDS
            latest_first = sorted(self._sessions.items(), key=lambda each: -each[1].seen)
            for place, (name, session) in enumerate(latest_first):
                room -= sum(each.size for each in session.files - counted)
                counted |= session.files
                if (room < 0 and place) or place >= MOST_SESSIONS or session.seen < oldest:
                    self._sessions.pop(name).cancel()
