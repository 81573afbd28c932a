"""The login form. It is plain HTML, so that nobody reaches the framework before logging in."""

from html import escape
from importlib.resources import files
from urllib.parse import quote

from starlette.responses import HTMLResponse

_STATIC = files(__package__) / "static"
STYLE = (_STATIC / "studio.css").read_text("utf-8")
ICON = (_STATIC / "icon.svg").read_text("utf-8")
KEY_SCRIPT = (_STATIC / "key.js").read_text("utf-8")


def key_page() -> HTMLResponse:
    """Has the browser ask for the same address again, with the login's key."""
    script = f"{KEY_SCRIPT}location.replace(withKey(location.href))"
    page = f'<!doctype html><meta name="color-scheme" content="light dark"><script>{script}</script>'
    return HTMLResponse(page, headers={"cache-control": "no-store"})


def login_page(error: str = "") -> HTMLResponse:
    problem = f'<div class="problem" role="alert">{escape(error)}</div>' if error else ""
    template = (_STATIC / "login.html").read_text("utf-8")
    return HTMLResponse(template.format(style=STYLE, icon=ICON, icon_url=quote(ICON), problem=problem))
