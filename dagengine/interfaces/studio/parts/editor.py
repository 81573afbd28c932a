"""The HiveQL editor. It is made of the CodeMirror that NiceGUI ships."""

from nicegui import ui

from planner import functions
from planner.hiveql.keywords import KEYWORDS


class Editor(ui.element, component="editor.js"):
    """Emits `edit` with the text, and `act` with an action, the text, and the script to act on."""

    def __init__(self, text: str, database: str = "", read_only: bool = False) -> None:
        super().__init__()
        self.props.update(text=text, database=database, readOnly=read_only)
        self.props.update(keywords=sorted(KEYWORDS), functions=sorted(functions.names()))
        self.classes("editor read-only" if read_only else "editor")

    def act_on_click(self, button: ui.element, action: str) -> None:
        button.on("click", js_handler=f"() => getElement({self.id}).act('{action}')")

    def mark_error(self, position: tuple[int, int] | None, message: str) -> None:
        self.props["problem"] = position and {"line": position[0], "column": position[1], "message": message}

    def insert(self, text: str) -> None:
        self.run_method("insert", text)
