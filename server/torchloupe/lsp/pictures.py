"""The internal requests behind the viewer."""

import asyncio
from typing import Any

from lsprotocol import types

from torchloupe.dialects import DIALECTS
from torchloupe.export.picture import scene
from torchloupe.lsp.server import Server


async def _scene(ls: Server, params: Any) -> object:
    snapshot = await ls.documents.snapshot(params.uri)
    if snapshot is None or not snapshot.dump.graphs:
        return None
    graphs = snapshot.dump.graphs
    cursor = snapshot.offset(types.Position(params.position.line, params.position.character))
    caption = ", ".join(dict.fromkeys(DIALECTS[graph.dialect].title for graph in graphs))
    return await asyncio.to_thread(scene, params.title, caption, graphs, cursor)


REQUESTS = {"scene": _scene}
