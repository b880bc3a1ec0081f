"""What a result says of its own quality."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Verdict:
    confidence: float | None = None  # from 0 to 1, for the worst hole; None if the critic is switched off
    check: list[str] = field(default_factory=list)  # why a person should look at it
    origin: str = ""  # which fill it is about: the draft, say, or a sample
    doubtful: list[tuple[int, int, int, int]] = field(default_factory=list)  # boxes, where `check` means

    @property
    def headline(self) -> str:
        if self.confidence is None:
            return "Look it over" if self.check else "Not rated"
        return f"{'Look it over' if self.check else 'Looks right'} (confidence {self.confidence:.2f} of 1)"
