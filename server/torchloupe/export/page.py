"""One HTML file that holds the viewer and a scene, and loads nothing."""

import html
import json
import secrets
from pathlib import Path
from typing import Any

from torchloupe.ir.failure import Failure

_VIEWER = Path(__file__).with_name("viewer")

_PAGE = """<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; \
style-src 'nonce-{nonce}'; script-src 'nonce-{nonce}' 'wasm-unsafe-eval'; worker-src blob:">
<title>{title}</title>
<style nonce="{nonce}">{style}</style>
</head>
<body>
<script id="scene" type="application/json">{scene}</script>
<script nonce="{nonce}">{script}</script>
</body>
</html>
"""


def to_page(scene: dict[str, Any]) -> str:
    try:
        style, script = (
            (_VIEWER / name).read_text("utf-8") for name in ("viewer.css", "viewer.js")
        )
    except FileNotFoundError as error:
        raise Failure(
            "usage", "The viewer is not built. Run `npm run build` in torchloupe's checkout."
        ) from error
    return _PAGE.format(
        nonce=secrets.token_hex(16),
        title=html.escape(scene["title"]),
        style=style,
        # No `<` is left, so no label can end the script element.
        scene=json.dumps(scene).replace("<", "\\u003c"),
        script=script,
    )
