"""Everything that the server holds, and the one way in which a desk is changed."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from eraselora import EraseError
from eraselora.imaging.resize import proxy
from eraselora.ui import ON_ZEROGPU
from eraselora.ui.actions import Hands
from eraselora.ui.choices import Choices
from eraselora.ui.desk import Desk, Desks
from eraselora.ui.downloads import result_of, scene_of
from eraselora.ui.lane import Lane
from eraselora.ui.scratch import Scratch
from eraselora.ui.shares import ShareStore
from eraselora.ui.studio import Studio
from eraselora.ui.view import view_of

SWEEP_SECONDS = 60
AT_ONCE = 4  # requests that hold a whole photo in memory


class Workshop:
    def __init__(self, studio: Studio, store: ShareStore, scratch: Scratch) -> None:
        self.studio, self.store, self.scratch = studio, store, scratch
        self.desks = Desks(scratch.private, Choices.of(studio.eraser.recipe))
        # ZeroGPU gives each erase its own worker; elsewhere they share one backbone.
        self.lane, self.room = Lane(4 if ON_ZEROGPU else 1), threading.Semaphore(AT_ONCE)
        self._surveyor, self._surveying = ThreadPoolExecutor(1), set[Desk]()

    def act(self, visitor: str, change: Callable[[Hands], None], once: str = "") -> dict[str, Any]:
        """The view afterwards, with what the visitor is told. `once` names a request that may come twice."""
        hands = Hands(desk := self.desks.get(visitor), self.studio, self.store, [])
        with desk.lock, self.room:
            if not once or once not in desk.done:
                desk.done.append(once)
                desk.job = desk.job if desk.job and not desk.job.ended else None
                try:
                    change(hands)
                except EraseError as error:
                    hands.said.append(str(error))
        if desk.past:
            self.desks.put(visitor, desk)
        if not ON_ZEROGPU:  # there, it must be a Gradio event that does it
            self.start(visitor)
        return self.view(visitor) | {"said": " ".join(hands.said)}

    def start(self, visitor: str) -> None:
        if job := self.desks.get(visitor).job:
            self.lane.join(job)

    def view(self, visitor: str) -> dict[str, Any]:
        desk = self.desks.get(visitor)
        if desk.past and desk.names[0] != desk.step.picture.key and desk not in self._surveying:
            self._surveying.add(desk)
            self._surveyor.submit(self._survey, desk)
        return view_of(desk, self.lane)

    def share(self, desk: Desk, *, everything: bool) -> tuple[str, str]:
        """The link's id, and the key that deletes it."""
        erased = desk.step.erasure
        extras = (scene_of(erased.source, erased.choices.seed), erased.choices) if everything else ()
        return self.store.create(result_of(desk.step), *extras)

    def keep_tidy(self) -> None:
        while True:
            for each in (self.desks, self.scratch, self.store):
                each.sweep()
            time.sleep(SWEEP_SECONDS)

    def _survey(self, desk: Desk) -> None:
        """The head start: the models look at a picture while its visitor is still marking it."""
        picture = desk.step.picture
        try:
            photo = proxy(picture.load().pixels)
            desk.names = picture.key, self.studio.cpu.names(photo)
            self.studio.cpu.prepare(photo)
        except Exception:  # the erase will meet the same error, and report it
            logging.getLogger(__name__).exception("The head start failed.")
            desk.names = picture.key, []
        self._surveying.discard(desk)
