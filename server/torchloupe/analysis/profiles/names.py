"""What an op's name tells."""

import re

from torchloupe.ir.profile import Phase

ENGINE_PREFIX = "autograd::engine::evaluate_function: "

_AUTOGRAD_NODE = re.compile(r"(?:autograd::engine::|torch::autograd::)|[\w:]*Backward\d*$")
_BACKWARD_KERNEL = re.compile(r"[\w:]*_backward")
_OPTIMIZER_PREFIX = "Optimizer."

# Old profilers passed every name through the C++ demangler, which takes a letter for a type.
_DEMANGLED = {"unsigned short": "t"}


def phase_started_by(name: str) -> Phase | None:
    """The phase of an event of this name, and of all that it calls."""
    if name.startswith(_OPTIMIZER_PREFIX):
        return "optimizer"
    return "backward" if _AUTOGRAD_NODE.match(name) else None


def phase_by_name(name: str) -> Phase:
    """All that can be said without nesting: `mm` counts as forward, though backward calls it."""
    return phase_started_by(name) or ("backward" if _BACKWARD_KERNEL.match(name) else "forward")


def true_name(name: str) -> str:
    return _DEMANGLED.get(name, name)
