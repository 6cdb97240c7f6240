"""A failure in a shell: the next step to take there, and the exit status."""

import sys

from torchloupe.ir.failure import Cause, Failure

_MODEL_FAILED: tuple[Cause, ...] = ("crashed", "model-failed", "no-grad", "timed-out")
_NEXT_STEPS: dict[Cause, str] = {
    "crashed": "If it ran out of memory, try --device meta.",
    "model-failed": "Mend that line, or check the inputs, and run again.",
    "needs-arguments": "Give them after the file's name, like 'model.py:{name}(…)'.",
    "needs-inputs": "Give them like --input 'f32[8,3,224,224]', or define example_inputs().",
    "needs-script-arguments": "Give them after --, like: torchloupe render train.py -- --lr 0.1",
    "no-device": "Choose one with --device, or another interpreter with --python.",
    "no-model": "Name a class, an instance or a function that builds one, like model.py:Net.",
    "no-python": "Choose another interpreter with --python.",
    "no-torch": "Install torch there, or choose another interpreter with --python.",
    "several-models": "Name one after the file's name, like model.py:{name}.",
    "timed-out": "If it needs longer, raise --timeout.",
}


def report(failure: Failure) -> int:
    print(f"{failure.source or 'torchloupe'}: error: {failure.message}", file=sys.stderr)
    if failure.cause in _NEXT_STEPS:
        print(_NEXT_STEPS[failure.cause].format(name=(*failure.choices, "Net")[0]), file=sys.stderr)
    return 1 if failure.cause in _MODEL_FAILED else 2
