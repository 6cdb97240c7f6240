"""What a real run tells about a node, beyond its types."""

from dataclasses import dataclass
from typing import Literal

Flag = Literal["frozen", "no gradient", "cut", "first non-finite", "non-finite"]


@dataclass(slots=True)
class Observed:
    sequence_number: int | None = None
    """Autograd's number for the node, which profiler events carry too."""
    saved_bytes: int | None = None
    """Held for backward. A storage counts at the first op that saves it, and weights not at all."""
    backward_seconds: float | None = None
    gradient_norm: float | None = None
    flag: Flag | None = None
