"""The bar above every page, and the ways in which a page says that it is empty, or that something went wrong."""

from collections.abc import Awaitable, Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime

from nicegui import ui
from polars.exceptions import PanicException

from dagengine.errors import describe_error
from dagengine.interfaces.studio.login import ICON
from dagengine.interfaces.studio.state import Workspace

_SECTIONS = {
    "Compose": "/",
    "Queries": "/queries",
    "Database": "/database",
    "Reports": "/reports",
    "Settings": "/settings",
}
_THEMES = {"As the system": None, "Light": False, "Dark": True}
_LOG_OUT = "() => fetch(withKey('/logout'), {method: 'POST'}).then(() => location.assign('/login'))"


def box(classes: str = "", tag: str = "div") -> ui.element:
    return ui.element(tag).classes(classes)


@contextmanager
def frame(section: str, layout: str = "page") -> Iterator[Workspace]:
    """The block fills the page below the bar."""
    workspace: Workspace = ui.context.client.request.scope["workspace"]
    ui.page_title(f"{section} · dagengine studio")
    dark = ui.dark_mode(workspace.preferences.all().get("dark"))

    def choose_theme(value: bool | None) -> None:
        dark.value = value
        with notifying():
            workspace.preferences.put("dark", value)

    with box("top-bar", "header"):
        with box("brand"):
            ui.html(ICON, sanitize=False)
            ui.label("dagengine studio")
        with box("sections", "nav"):
            for title, path in _SECTIONS.items():
                ui.link(title, path).props("aria-current=page" if title == section else "")
        with icon_button("contrast", "Theme"), ui.menu():
            for title, value in _THEMES.items():
                ui.menu_item(title, lambda _, value=value: choose_theme(value))
        with ui.button(workspace.user.name, icon="person", color=None).props("flat"), ui.menu():
            ui.label("Administrator" if workspace.user.administrator else "User").classes("muted q-pa-md")
            if workspace.studio.logins.accounts:
                ui.menu_item("Log out").on("click", js_handler=_LOG_OUT)
    with box(layout), reporting():
        yield workspace


@contextmanager
def reporting() -> Iterator[None]:
    """An error takes the place of what the block has not yet made."""
    try:
        yield
    except (Exception, PanicException) as error:
        problem(_message(error))


@contextmanager
def notifying() -> Iterator[None]:
    """For an action: an error pops up, and the page stays as it is."""
    try:
        yield
    except (Exception, PanicException) as error:
        ui.notify(_message(error), type="negative", multi_line=True, timeout=8000)


def _message(error: BaseException) -> str:
    return describe_error(error).removeprefix("Error: ")


def problem(message: str) -> None:
    ui.label(message).classes("problem").props("role=alert")


def empty(icon: str, message: str) -> None:
    with box("empty"):
        ui.icon(icon, size="36px")
        ui.label(message)


def heading(text: str, level: int = 1) -> None:
    with box(tag=f"h{level}"):
        ui.label(text)


def icon_button(icon: str, name: str, on_click: Callable[[], object] | None = None) -> ui.button:
    button = ui.button(icon=icon, on_click=on_click, color=None).props("flat dense round size=12px")
    button.props["aria-label"] = button.props["title"] = name
    return button


def quiet_button(text: str, icon: str | None = None, on_click: Callable[[], object] | None = None) -> ui.button:
    return ui.button(text, icon=icon, on_click=on_click, color=None).classes("quiet")


def facts(values: Mapping[str, str]) -> None:
    with box("facts"):
        for title, value in values.items():
            ui.label(title).classes("muted")
            ui.label(value or "–")


def moment(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds):%Y-%m-%d %H:%M:%S}"


def tab_row(titles: Collection[str]) -> ui.tabs:
    with ui.tabs().props("dense no-caps align=left") as tabs:
        tabs.value = next(iter(titles))
        for title in titles:
            ui.tab(title)
    return tabs


async def lazy_tabs(panels: Mapping[str, Callable[[], Awaitable[object]]]) -> Callable[[], Awaitable[None]]:
    """Make a panel each time that its tab is chosen. Return what makes the present one again."""

    async def show() -> None:
        with body.clear(), box("stack fill"), reporting():
            await panels[str(tabs.value)]()

    tabs = tab_row(panels).on_value_change(show)
    body = box("stack fill")
    await show()
    return show


@contextmanager
def form(title: str, action: str, submit: Callable[[], Awaitable[object]]) -> Iterator[None]:
    """Open a dialog, with the block's fields. It closes once `submit` has succeeded, and else shows why not."""

    async def attempt() -> None:
        if button.enabled:
            button.disable()
            with errors.clear(), reporting():
                await submit()
                dialog.close()
            button.enable()

    with ui.context.client.content:
        dialog = ui.dialog(value=True)
    with dialog.on("hide", dialog.delete), box("card stack dialog", "form").on("submit.prevent", attempt):
        heading(title, 2)
        yield
        errors = box("hidden-if-empty")
        with box("line end"):
            quiet_button("Cancel", on_click=dialog.close)
            button = ui.button(action).props("type=submit")
