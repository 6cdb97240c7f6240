"""The internal requests behind the viewer. extension/src/picture-requests.ts sends them."""

import asyncio
import json
import re
from pathlib import Path
from typing import Any

from lsprotocol import types
from pygls.uris import to_fs_path

from torchloupe.dialects import DIALECTS
from torchloupe.export.picture import scene
from torchloupe.ide.links import Places, exists, locate
from torchloupe.ide.navigation import mention_at, node_at
from torchloupe.ir.failure import Failure
from torchloupe.ir.graph import Use
from torchloupe.ir.saved import from_json
from torchloupe.lsp.server import Server
from torchloupe.text.span import Span

_SAVED_GRAPH = re.compile(r'\s*\{\s*"(?:version|graphs)"\s*:')


async def _scene(ls: Server, params: Any) -> object:
    snapshot = await ls.documents.snapshot(params.uri)
    if snapshot is None or not snapshot.dump.graphs:
        return None
    graphs = snapshot.dump.graphs
    cursor = snapshot.offset(types.Position(params.position.line, params.position.character))
    caption = ", ".join(dict.fromkeys(DIALECTS[graph.dialect].title for graph in graphs))
    return await asyncio.to_thread(scene, params.title, caption, graphs, cursor)


async def _saved_scene(params: Any) -> object:
    def read() -> object:
        try:
            graphs = from_json(json.loads(params.text))
        except (ValueError, RecursionError) as error:
            return {"failure": f"{params.title} is not whole JSON: {error}. Save it again."}
        except Failure as failure:
            return {"failure": failure.message}
        return {"scene": scene(params.title, "saved graph", graphs)} if graphs else None

    is_saved = _SAVED_GRAPH.match(params.text) and '"graphs"' in params.text
    return await asyncio.to_thread(read) if is_saved else None


async def _statement_at(ls: Server, params: Any) -> int | None:
    snapshot = await ls.documents.snapshot(params.uri)
    if snapshot is None:
        return None
    offset = snapshot.offset(types.Position(params.position.line, params.position.character))
    # In DOT, a name in an edge is all that there is of a node on that line.
    mention = mention_at(snapshot.dump, offset)
    if isinstance(mention, Use) and mention.value and not mention.node.span.touches(offset):
        return mention.value.node.span.start
    node = mention.node if mention else node_at(snapshot.dump, offset)
    return node.span.start if node else None


async def _statement_position(ls: Server, params: Any) -> types.Position | None:
    snapshot = await ls.documents.snapshot(params.uri)
    if snapshot is None or not 0 <= params.start <= len(snapshot.dump.text):
        return None
    return snapshot.range(Span(params.start, params.start)).start


def _source_file(ls: Server, params: Any) -> str | None:
    def on_disk(*uris: str) -> list[Path]:
        return [Path(path) for uri in uris if uri.startswith("file:") and (path := to_fs_path(uri))]

    roots = on_disk(
        *(each.uri for each in ls.workspace.folders.values()), ls.workspace.root_uri or ""
    )
    mappings = {
        prefix: to.replace("${workspaceFolder}", str(roots[0]) if roots else ".")
        for prefix, to in ls.settings.path_mappings.items()
    }
    beside = [dump.parent for dump in on_disk(params.uri)]
    path = locate(params.file, Places((*roots, *beside), mappings))
    return path.as_uri() if path and exists(path) else None


REQUESTS = {
    "scene": _scene,
    "savedScene": _saved_scene,
    "statementAt": _statement_at,
    "statementPosition": _statement_position,
    "sourceFile": _source_file,
}
