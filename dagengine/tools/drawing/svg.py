"""The few SVG primitives that every picture uses. All text passes through `text` or `tag`, which escape it."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from html import escape

from rich.cells import cell_len, chop_cells

from planner.explain.expressions import visible

SANS = "'Source Sans Pro', 'Segoe UI', Helvetica, Arial, 'Liberation Sans', sans-serif"
MONO = "Menlo, Consolas, 'DejaVu Sans Mono', 'Liberation Mono', monospace"

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, GREEN, ORANGE, RED, PURPLE, SKY = "#0072b2", "#00805e", "#e69f00", "#c25400", "#a8508a", "#56b4e9"
INK, GREY, RULE, PANEL, HIGHLIGHT = "#1c2430", "#5d6775", "#cfd5dd", "#f4f5f7", "#ffdf5e"
ALARM = "#b3261e"

MARGIN = 20


@dataclass(frozen=True)
class Picture:
    width: float
    height: float
    body: str

    def at(self, x: float, y: float) -> str:
        return tag("g", self.body, transform=f"translate({x:.1f} {y:.1f})")

    def svg(self) -> str:
        width, height = round(self.width + 2 * MARGIN), round(self.height + 2 * MARGIN)
        return tag(
            "svg",
            tag("rect", width=width, height=height, fill="white"),
            self.at(MARGIN, MARGIN),
            xmlns="http://www.w3.org/2000/svg",
            width=width,
            height=height,
            viewBox=f"0 0 {width} {height}",
            font_family=SANS,
            fill=INK,
        )

    def png(self) -> bytes:
        import font_source_sans_pro  # so that text shows on a machine without fonts
        import resvg_py

        zoom = min(2.0, 8000 / max(self.width, self.height))
        family = "Source Sans Pro"
        fonts = [font_source_sans_pro.font_directory]
        return resvg_py.svg_to_bytes(self.svg(), zoom=zoom, font_dirs=fonts, monospace_family=family)


def tag(name: str, *children: str, **attributes: object) -> str:
    """`children` are markup. In an attribute's name `_` stands for `-`, and None leaves it out."""
    pairs = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{escape(f"{value:.1f}" if isinstance(value, float) else str(value))}"'
        for key, value in attributes.items()
        if value is not None
    )
    return f"<{name}{pairs}>{''.join(children)}</{name}>"


def text(x: float, y: float, content: str, size: float = 13, bold: bool = False, **attributes: object) -> str:
    weight = "bold" if bold else None
    return tag("text", escape(visible(content)), x=x, y=y, font_size=size, font_weight=weight, **attributes)


def tooltip(content: str) -> str:
    return tag("title", escape("\n".join(map(visible, content.split("\n")))))


def line(x1: float, y1: float, x2: float, y2: float, stroke: str = RULE, **attributes: object) -> str:
    return tag("line", x1=x1, y1=y1, x2=x2, y2=y2, stroke=stroke, **attributes)


def rect(x: float, y: float, width: float, height: float, fill: str, *children: str, **attributes: object) -> str:
    return tag("rect", *children, x=x, y=y, width=width, height=height, fill=fill, **attributes)


def text_width(content: str, size: float = 13, mono: bool = False) -> float:
    """Enough for whichever of the fonts above the viewer has."""
    return cell_len(content) * size * (0.61 if mono else 0.57)


def wrap(content: str, cells: int, most_lines: int) -> list[str]:
    """Break after commas and before AND, OR and ON where that is enough, and else between words."""
    phrases = re.split(r"(?<=,) | (?=(?:AND|OR|ON) )", content[: 2 * cells * most_lines])
    lines = [""]
    for word in (word for phrase in phrases for word in (phrase.split(" ") if cell_len(phrase) > cells else [phrase])):
        for piece in chop_cells(word, cells):
            if not lines[-1] or cell_len(lines[-1]) + cell_len(piece) < cells:
                lines[-1] = f"{lines[-1]} {piece}".lstrip()
            else:
                lines.append(piece)
    if len(lines) > most_lines or len(content) > 2 * cells * most_lines:
        lines = lines[:most_lines]
        lines[-1] += " …"
    return lines


def heading(title: str, subtitle: str = "") -> Picture:
    width = max(text_width(title, 23), text_width(subtitle, 14))
    body = text(0, 17, title, 20, bold=True) + text(0, 38, subtitle, 14, fill=GREY)
    return Picture(width, 42 if subtitle else 22, body)


def legend(entries: Iterable[tuple[Picture, str]], width: float) -> Picture:
    """Lay out symbols and their meanings in rows no wider than `width`."""
    x, y, widest, parts = 0.0, 0, 0.0, []
    for symbol, meaning in entries:
        needed = symbol.width + 7 + text_width(meaning, 12.5)
        if x and x + needed > width:
            x, y = 0.0, y + 24
        parts += [symbol.at(x, y + 9 - symbol.height / 2), text(x + symbol.width + 7, y + 13, meaning, 12.5, fill=GREY)]
        widest = max(widest, x + needed)
        x += needed + 8
    return Picture(widest, y + 18, "".join(parts))


def swatch(colour: str) -> Picture:
    return Picture(18, 12, rect(0, 0, 18, 12, colour, rx=2))


def above(pictures: Sequence[Picture], gap: float = 14) -> Picture:
    y, parts = 0.0, []
    for picture in pictures:
        parts.append(picture.at(0, y))
        y += picture.height + gap
    return Picture(max(picture.width for picture in pictures), y - gap, "".join(parts))


def beside(pictures: Sequence[Picture], gap: float = 56) -> Picture:
    height = max(picture.height for picture in pictures)
    x, parts = 0.0, []
    for picture in pictures:
        parts += [picture.at(x, 0), line(x - gap / 2, 0, x - gap / 2, height) if x else ""]
        x += picture.width + gap
    return Picture(x - gap, height, "".join(parts))
