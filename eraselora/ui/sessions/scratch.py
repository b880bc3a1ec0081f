"""The folder that holds all that visitors send. It lasts as long as the server does."""

import atexit
import os
import secrets
import shutil
import signal
import time
from contextlib import suppress
from pathlib import Path
from threading import current_thread, main_thread

from filelock import FileLock, Timeout

from eraselora.formats import files

KEPT_SECONDS = 3600
CACHE_BYTES = 4 * 10**9


class Scratch:
    """`cache` is Gradio's, which anyone can fetch from by address. Nothing in `private()` is served."""

    def __init__(self) -> None:
        home = Path(os.environ.get("GRADIO_TEMP_DIR") or Path.home() / ".cache") / "eraselora-scratch"
        files.make_folder(home)
        _remove_abandoned(home)
        self._folder, self._owner = home / secrets.token_hex(8), os.getpid()
        self.cache = self._folder / "cache"
        self.private()
        atexit.register(self.remove)

    def private(self) -> Path:
        """It is made again if somebody has emptied the scratch folder."""
        if not (lock := self._folder.with_suffix(".lock")).exists():
            lock.parent.mkdir(parents=True, exist_ok=True)
            with suppress(Timeout):  # another thread has just taken it
                self._lock = FileLock(lock, timeout=0, thread_local=False).acquire()
        for each in (self._folder, self.cache, self._folder / "private"):
            each.mkdir(mode=0o700, exist_ok=True)
        return each

    def remove(self) -> None:
        if os.getpid() == self._owner:  # and not a forked worker
            shutil.rmtree(self._folder, ignore_errors=True)

    def remove_on_signals(self) -> None:
        """A signal to stop, as from `docker stop` or a closed terminal, would skip `atexit`."""

        def stop(number: int, frame: object) -> None:
            self.remove()
            os._exit(128 + number)

        for number in (getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)):
            if signal.getsignal(number) == signal.SIG_DFL and current_thread() is main_thread():
                signal.signal(number, stop)

    def sweep(self) -> None:
        """Keep only the newest files of the cache, by their age and by their size."""
        capacity = CACHE_BYTES
        found: dict[Path, os.stat_result] = {}
        for path in list(self.cache.rglob("*")):
            with suppress(OSError):
                found |= {path: path.stat()} if path.is_file() else {}
        for path, status in sorted(found.items(), key=lambda each: -each[1].st_mtime):
            capacity -= status.st_size
            if capacity < 0 or status.st_mtime < time.time() - KEPT_SECONDS:
                with suppress(OSError):
                    path.unlink()
                    if path.parent != self.cache:
                        path.parent.rmdir()


def _remove_abandoned(home: Path) -> None:
    """A server that was killed has left its folder, and its lock is free."""
    for folder in [each for each in home.iterdir() if each.is_dir()]:
        with suppress(Timeout, OSError):
            with FileLock(lock := folder.with_suffix(".lock"), timeout=0):
                shutil.rmtree(folder, ignore_errors=True)
            lock.unlink()  # only now: Windows cannot delete a file that is open
