"""What the browser asks for by plain HTTP: uploads, downloads and completions."""

import re
import secrets
from typing import Annotated, Any

import anyio
from fastapi import APIRouter, Body, HTTPException, Request
from fastapi.responses import StreamingResponse
from prompt_toolkit.completion import CompleteEvent
from prompt_toolkit.document import Document
from starlette.requests import ClientDisconnect

from dagengine.interfaces.common.completion import HiveCompleter
from dagengine.interfaces.studio.state import Workspace

MAX_UPLOAD_BYTES = 1 << 30
TOO_LARGE = "An upload may have up to 1 GiB. Put a larger file on the server, and name it there."
router = APIRouter()
_Text = Annotated[str, Body(max_length=20_000)]


@router.post("/upload")
async def upload(request: Request, name: str) -> None:
    """The body is the file. It replaces the user's last upload."""
    workspace: Workspace = request.scope["workspace"]
    if int(request.headers.get("content-length", 0)) > MAX_UPLOAD_BYTES:
        raise HTTPException(413, TOO_LARGE)
    extensions = "".join(
        re.findall(r"(?:\.[A-Za-z0-9]{1,8}){1,2}\Z", name[-20:])
    )  # all that the reader needs of a name
    path, size = workspace.scratch / (secrets.token_hex(8) + extensions), 0
    try:
        async with await anyio.open_file(path, "xb") as file:
            async for chunk in request.stream():
                if (size := size + len(chunk)) > MAX_UPLOAD_BYTES:
                    raise HTTPException(413, TOO_LARGE)
                await file.write(chunk)
        earlier, workspace.upload = workspace.upload, path
        if earlier:
            earlier.unlink()
    except ClientDisconnect:
        pass
    finally:
        if workspace.upload != path:
            path.unlink(missing_ok=True)


@router.get("/download/{result_id}")
def download(request: Request, result_id: str, name: str = "") -> StreamingResponse:
    workspace: Workspace = request.scope["workspace"]
    rows = workspace.results.get(result_id)
    if not (rows and rows.is_whole):
        raise HTTPException(404, "This result is gone, or not complete. Run its query again.")
    name = re.sub(r"[^A-Za-z0-9_-]+", "-", name).strip("-")[:80] or "result"
    headers = {"content-disposition": f'attachment; filename="{name}.csv"', "cache-control": "no-store"}
    return StreamingResponse(rows.csv(for_spreadsheet=True), media_type="text/csv", headers=headers)


@router.post("/complete")
def complete(request: Request, before: _Text, after: _Text, database: _Text) -> dict[str, Any]:
    """`before` and `after` are the text around the cursor. `typed` is how much of it a completion replaces."""
    workspace: Workspace = request.scope["workspace"]
    with workspace.browsing() as session:
        session.database = database
        found = list(HiveCompleter(session).get_completions(Document(before + after, len(before)), CompleteEvent()))
    options = [{"label": each.text, "detail": each.display_meta_text} for each in found]
    return {"typed": -found[0].start_position if found else 0, "options": options}
