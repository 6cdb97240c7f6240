"""The two things that the user's interpreter is asked: its devices, and a model's graph."""

from dataclasses import asdict, dataclass
from typing import Any

from torchloupe.ir.failure import Failure
from torchloupe.ir.graph import Graph
from torchloupe.ir.saved import from_json
from torchloupe.runner.planning import Order, plan
from torchloupe.runner.process import Listener, run


@dataclass(frozen=True, slots=True)
class Capture:
    """A forward pass that fails gives both a failure and the graph so far."""

    graphs: list[Graph]
    caption: str
    failure: Failure | None


async def capture(python: str, order: Order, cwd: str | None, listener: Listener) -> Capture:
    try:
        result = await run(python, {"job": asdict(plan(order))}, cwd, listener)
    except Failure as failure:
        return Capture([], "", failure)
    return Capture(
        from_json(result["saved"]) if "saved" in result else [],
        result.get("caption", ""),
        Failure.from_json(result["failure"]) if "failure" in result else None,
    )


async def list_devices(python: str) -> Any:
    result = await run(python, {}, None, Listener())
    if "failure" in result:
        raise Failure.from_json(result["failure"])
    return result["devices"]
