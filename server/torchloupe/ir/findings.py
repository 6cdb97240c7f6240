"""What a run tells about the lines of the model's own source."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class Finding:
    severity: Literal["warning", "note"]
    message: str
    file: str | None = None
    line: int | None = None

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}" if self.file else "torchloupe"
        return f"{place}: {self.severity}: {self.message}"


@dataclass(frozen=True, slots=True)
class ShapeHint:
    file: str
    line: int
    before: str
    """The text of the line up to the hint."""
    label: str
