"""The folder that holds all that visitors send. It lasts as long as the server does."""

import atexit
import os
import secrets
import shutil
import time
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from eraselora.formats import files

KEPT_SECONDS = 3600
CACHE_BYTES = 4 * 10**9


class Scratch:
    """`cache` is Gradio's, which anyone can fetch from by address. Nothing in `private` is served."""

    def __init__(self) -> None:
        home = Path(os.environ.get("GRADIO_TEMP_DIR") or Path.home() / ".cache") / "eraselora-scratch"
        files.make_folder(home)
        _remove_abandoned(home)
        folder = home / secrets.token_hex(8)
        self._lock = FileLock(folder.with_suffix(".lock"), thread_local=False).acquire()
        self.cache, self.private = folder / "cache", folder / "private"
        for each in (folder, self.cache, self.private):
            each.mkdir(mode=0o700)
        self._spared: set[Path] = set()
        atexit.register(shutil.rmtree, folder, ignore_errors=True)

    def spare_present(self) -> None:
        """What is in the cache by now is the page's own."""
        self._spared = set(self.cache.rglob("*"))

    def sweep(self, capacity: int = CACHE_BYTES) -> None:
        """Keep the newest files of the cache, up to an hour and `capacity` bytes."""
        found: dict[Path, os.stat_result] = {}
        for path in set(self.cache.rglob("*")) - self._spared:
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
        with suppress(Timeout), FileLock(lock := folder.with_suffix(".lock"), timeout=0):
            shutil.rmtree(folder, ignore_errors=True)
            lock.unlink(missing_ok=True)
