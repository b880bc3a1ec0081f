"""All that the server holds, and the one way in which a request changes a session."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from eraselora import EraseError
from eraselora.analyse.selection import Pick
from eraselora.models.memo import key_of
from eraselora.ui import ON_ZEROGPU
from eraselora.ui.editor.view import view_of
from eraselora.ui.running.queue import WATCHED_SECONDS, JobQueue
from eraselora.ui.running.runner import Runner
from eraselora.ui.running.workers import Workers, lower_priority
from eraselora.ui.sessions.offers import Offers, find_offers
from eraselora.ui.sessions.picture import Picture
from eraselora.ui.sessions.scratch import Scratch
from eraselora.ui.sessions.session import Session, Sessions
from eraselora.ui.sessions.storage import Storage
from eraselora.ui.sharing.store import ShareStore

SWEEP_SECONDS = 60


class Service:
    def __init__(self, runner: Runner, store: ShareStore, scratch: Scratch) -> None:
        self.runner, self.eraser, self.store, self.scratch = runner, runner.eraser, store, scratch
        self.storage, self.sessions = Storage(scratch), Sessions()
        self.queue = JobQueue(4 if ON_ZEROGPU else 1)  # ZeroGPU gives each erase a GPU of its own
        self.models = Workers(2, 16)  # clicks, names, loops and breakdowns
        self.files = Workers(2, 16)  # uploads, downloads and links
        self.pictures = Workers(4, 32, urgent=True)  # what the page draws
        self._head_start, self._preparing = ThreadPoolExecutor(1, initializer=lower_priority), set[Session]()

    def act(self, visitor: str, change: Callable[[Session], None], once: str = "") -> dict[str, Any]:
        """The view afterwards, with what the visitor is told. `once` names a request that may come twice."""
        session = self.sessions.get(visitor)
        with session.lock:
            if not once or once not in session.done:
                session.done.append(once)
                session.said = []
                if session.job and session.job.ended and not session.job.result:
                    session.cancel()  # the tab has been told of its failure
                try:
                    change(session)
                except EraseError as error:
                    session.said.append(error.sentence)
            self.sessions.put(visitor, session)
        return self.view(visitor) | {"said": " ".join(session.said)}

    def view(self, visitor: str) -> dict[str, Any]:
        session = self.sessions.get(visitor)
        with session.lock:
            if not session.past:
                return {}
            session.collect()
            if session.job:
                session.job.watch(session)
                if not ON_ZEROGPU:  # there, a Gradio event must do it
                    self.queue.submit(session.job)
            self.queue.update()
            if session.offers[0] != session.step.picture.key and session not in self._preparing:
                self._preparing.add(session)
                self._head_start.submit(self._prepare, session)
            return view_of(session, self.eraser, self.queue)

    def start(self, visitor: str) -> None:
        if job := self.sessions.get(visitor).job:
            self.queue.submit(job)

    def select(self, picture: Picture, method: Callable[..., list[Pick]], *arguments: Any) -> list[Pick]:
        return self.models.run(lambda: self.runner.cpu.select(picture.proxy(), method, *arguments))

    def sweep(self) -> None:
        """Delete what has outlived its time."""
        self.sessions.sweep()
        self.queue.update()
        for each in (self.storage, self.scratch, self.store):
            each.sweep()
        self.runner.cpu.forget()

    def keep_tidy(self) -> None:
        while True:
            try:
                self.sweep()
            except Exception:  # or photos would stay for good
                logging.getLogger(__name__).exception("A sweep failed.")
            time.sleep(SWEEP_SECONDS)

    def _prepare(self, session: Session) -> None:
        """The models look at a picture while its visitor is still marking it."""
        picture, cpu = session.step.picture, self.runner.cpu
        try:
            if session.seen > time.monotonic() - WATCHED_SECONDS:
                photo = picture.proxy()
                cpu.forget(session.memo_key)  # or one visitor's edits would crowd out the others' photos
                session.memo_key = key_of(photo) if picture.patches else ""
                offers, where = cpu.select(photo, find_offers)
                session.offers = picture.key, offers, None if where is None else self.storage.store(where)
                cpu.prepare(photo)
        except Exception:  # the erase will meet the same error, and report it
            logging.getLogger(__name__).exception("The head start failed.")
            session.offers = picture.key, Offers(), None
        self._preparing.discard(session)
