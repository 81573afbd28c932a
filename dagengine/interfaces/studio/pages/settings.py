"""Settings: a control for each one in the registry, and the history of what was saved."""

import re
from functools import partial
from typing import Any

from nicegui import events, ui

from dagengine.interfaces.studio.parts.frame import box, empty, frame, heading, moment, notifying, quiet_button
from dagengine.interfaces.studio.saved_settings import Version
from dagengine.interfaces.studio.state import Workspace
from planner import settings as registry
from planner.settings import Setting
from planner.settings.secrets import is_secret, redact

_FIRST = ("execution", "optimizer", "capacity")


def page() -> None:
    with frame("Settings", "split") as workspace:
        SettingsPage(workspace)


def groups() -> dict[str, list[Setting[Any]]]:
    """Each module of the registry is a group."""
    modules = {name: module for name, module in vars(registry).items() if isinstance(module, type(registry))}
    ungrouped = {setting.name: setting for setting in registry.KNOWN.values()}
    grouped = {}
    for name in dict.fromkeys([*_FIRST, *sorted(modules)]):
        declared = [value for value in vars(modules[name]).values() if isinstance(value, Setting)]
        grouped[name.capitalize()] = [ungrouped.pop(each.name) for each in declared if each.name in ungrouped]
    return {title: group for title, group in (grouped | {"Other": list(ungrouped.values())}).items() if group}


def stops(setting: Setting[int], value: int) -> dict[int, str]:
    """A slider's places, and how each is written: powers of two, and the values with a meaning of their own."""
    is_size = re.search(r"(?i)\bbytes\b|memory", setting.help) or setting.default >= 1 << 20
    powers = range(20, 37) if is_size else range(max(16 * setting.default, 1024).bit_length())
    numbers = {setting.default, value, *(1 << power for power in powers)} | (
        {setting.minimum or 0} if not is_size else set()
    )
    if setting.minimum is not None and setting.minimum <= 0:
        numbers.add(0)
    return {
        n: _size_text(n) if is_size else str(n)
        for n in sorted(numbers)
        if setting.minimum is None or n >= setting.minimum
    }


def _size_text(number: int) -> str:
    units = [
        f"{number >> shift}{unit}"
        for shift, unit in ((30, "g"), (20, "m"))
        if number > 0 and number % (1 << shift) == 0
    ]
    return units[0] if units else str(number)


class SettingsPage:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._saved = workspace, workspace.studio.saved
        self._pending: dict[str, str] = {}
        self._sections: list[tuple[ui.element, list[tuple[ui.element, str]]]] = []
        with box("page"):
            with box("line"):
                heading("Settings")
                ui.space()
                self._wanted = (
                    ui.input("Search", on_change=self._filter).props("autofocus debounce=150").classes("wide")
                )
                self._discard = quiet_button("Discard", on_click=self._show)
                self._save = ui.button("Save", on_click=self._save_pending)
            saving = "Saved" if workspace.user.administrator else "An administrator saves these"
            ui.label(f"{saving} in hive-site.xml, for every interface. SET changes one for a worksheet.").classes(
                "muted"
            )
            self._list = box("stack fill")
        self._versions = box("sidebar right stack", "aside")
        self._show()

    def _show(self) -> None:
        self._pending.clear()
        self._sections.clear()
        with self._list.clear(), self._workspace.browsing() as session:
            for title, group in groups().items():
                with box("card settings") as section:
                    heading(title, 2)
                    shown = [
                        each for each in group if session.rights.sees_variable(each.name) and not is_secret(each.name)
                    ]
                    self._sections.append(
                        (section, [(self._row(each), f"{each.name} {each.help}".lower()) for each in shown])
                    )
            with box("stack fill") as self._nothing:
                empty("search_off", "No setting matches.")
        self._filter()
        self._show_pending()
        self._show_versions()

    def _row(self, setting: Setting[Any]) -> ui.element:
        text, reason = redact(self._saved.text(setting)), self._saved.why_fixed(setting.name)
        with box("setting") as row:
            with box("grow"):
                ui.label(setting.name).classes("name")
                default = (
                    f"Default: {setting.default_text}." if text != setting.default_text and setting.default_text else ""
                )
                ui.label(" ".join([setting.help, default, reason or ""])).classes("muted")
            with box("line control"):
                for control in self._controls(setting, text, row):
                    control.props["aria-label"] = setting.name
                    control.set_enabled(self._workspace.user.administrator and not reason)
        return row

    def _controls(
        self, setting: Setting[Any], text: str, row: ui.element
    ) -> list[ui.switch | ui.toggle | ui.slider | ui.input]:
        value = setting.parse(text)

        def change(event: events.ValueChangeEventArguments[Any]) -> None:
            self._pending[setting.name] = str(event.value).lower() if isinstance(event.value, bool) else event.value
            if event.value == shown:
                del self._pending[setting.name]
            row.props["data-changed"] = setting.name in self._pending
            self._show_pending()

        shown: object = value
        if isinstance(value, bool):
            return [ui.switch(value=value, on_change=change)]
        if setting.choices:
            return [ui.toggle(list(setting.choices), value=value, on_change=change).props("no-caps unelevated")]
        if not isinstance(value, int):
            return [ui.input(value=(shown := text), on_change=change).classes("grow slim")]
        places = stops(setting, value)
        slider = ui.slider(min=0, max=len(places) - 1, value=list(places).index(value)).classes("grow")
        field = ui.input(value=(shown := places[value]), on_change=change).classes("tiny slim")
        slider.on_value_change(lambda event: field.set_value(list(places.values())[int(event.value or 0)]))
        return [slider, field]

    def _filter(self) -> None:
        words = self._wanted.value.lower().split()
        for section, rows in self._sections:
            for row, text in rows:
                row.visible = all(word in text for word in words)
            section.visible = any(row.visible for row, _ in rows)
        self._nothing.visible = not any(section.visible for section, _ in self._sections)

    def _show_pending(self) -> None:
        count = len(self._pending)
        self._save.text = f"Save {count} change{'s' * (count > 1)}" if count else "Save"
        for button in (self._save, self._discard):
            button.set_enabled(bool(count))

    def _save_pending(self) -> None:
        with self._versions, notifying():
            self._saved.save(self._workspace.user, self._pending)
            self._show()

    def _undo(self, version: Version) -> None:
        with self._versions, notifying():
            self._saved.undo(self._workspace.user, version)
            self._show()

    def _show_versions(self) -> None:
        self._versions.visible = self._workspace.user.administrator
        with self._versions.clear():
            heading("Saved changes", 3)
            for version in (versions := self._saved.versions()[:50] if self._workspace.user.administrator else []):
                with box("card version"):
                    with box("line"):
                        heading(f"Version {version.number}", 2)
                        ui.space()
                        quiet_button("Undo", "undo", partial(self._undo, version)).props("dense")
                    ui.label(" · ".join(filter(None, [version.user, moment(version.time), version.note]))).classes(
                        "muted"
                    )
                    for name, values in version.changes.items():
                        ui.label(name).classes("name")
                        ui.label(" → ".join("default" if value is None else redact(value) for value in values))
            if not versions:
                ui.label("None yet. Each save appears here, and can be undone.").classes("muted")
