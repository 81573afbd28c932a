"""A web page that holds all that it needs, so that it opens offline."""

from html import escape
from importlib.resources import files

from dagengine.tools.drawing.svg import Picture, tag

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'"


def page(title: str, *sections: str) -> str:
    """`sections` are markup."""
    assets = files(__package__)
    head = (
        '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        + tag("title", escape(title))
        + tag("style", assets.joinpath("page.css").read_text("utf-8"))
    )
    script = tag("script", assets.joinpath("page.js").read_text("utf-8"))
    body = tag("body", tag("h1", escape(title)), *sections, script)
    return "<!doctype html>\n" + tag("html", tag("head", head), body, lang="en") + "\n"


def viewer(picture: Picture) -> str:
    """A diagram to pan, zoom and click."""
    actions = (("in", "Zoom in", "+"), ("out", "Zoom out", "−"), ("fit", "Show it all", "Fit"))
    buttons = (tag("button", face, data_action=action, title=hint) for action, hint, face in actions)
    hint = tag("span", "Drag to pan. Pinch, or hold Ctrl and scroll, to zoom. Click a vertex for its operators.")
    close = tag("button", "Close", data_action="close", title="Close the operators (Esc)")
    panes = tag("div", picture.svg(), class_="canvas"), tag("aside", close, tag("pre"), class_="details", hidden="")
    return tag("figure", tag("nav", *buttons, hint), tag("div", *panes, class_="panes"), class_="viewer")


def code(sql: str) -> str:
    return tag("pre", escape(sql.strip()))
