"""What is known of each row's result on each case. It is on disk, so that a killed run resumes."""

from pathlib import Path

from PIL import Image
from pydantic import BaseModel, ValidationError

from eraselora.formats import files
from eraselora.values.scene import Pixels


class Entry(BaseModel):
    """`made_from` and `scored_from` are digests of all that the picture and the scores depend on."""

    made_from: str = ""
    error: str = ""
    models: dict[str, str] = {}
    notes: list[str] = []
    measured: dict[str, float] = {}  # while it was made
    scored_from: str = ""
    scores: dict[str, float] = {}
    reasons: dict[str, str] = {}  # for the scores that are absent
    labels_from: str = ""
    look_alike: bool = False

    @property
    def figures(self) -> dict[str, float]:
        return self.scores | self.measured


class Ledger:
    def __init__(self, report: Path) -> None:
        self.folder = report / "results"

    def read(self, row: str, case: str) -> Entry:
        try:
            return Entry.model_validate_json((self.folder / row / f"{case}.json").read_bytes())
        except (OSError, ValidationError):
            return Entry()

    def write(self, row: str, case: str, entry: Entry) -> None:
        files.make_folder(self.folder / row)
        files.write_bytes(self.folder / row / f"{case}.json", entry.model_dump_json(indent=1).encode())

    def picture(self, row: str, case: str) -> Path:
        return self.folder / row / f"{case}.png"

    def keep_picture(self, row: str, case: str, pixels: Pixels) -> None:
        self.write(row, case, Entry())  # a kill after the next line must not leave the old entry beside it
        with files.atomic(self.picture(row, case)) as scratch:
            Image.fromarray(pixels).save(scratch, "PNG", compress_level=3)
