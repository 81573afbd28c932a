"""The docs' lists and links stay true."""

import re
from pathlib import Path

from docs import generate_settings
from planner.optimizer import OPTIONAL, REQUIRED

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_settings_page_is_current():
    assert generate_settings.PAGE.read_text() == generate_settings.page(), "run python docs/generate_settings.py"


def test_every_rule_is_listed():
    listed = re.findall(r"(?m)^\| `([a-z_]+)` \|", (ROOT / "docs/architecture.md").read_text())
    assert sorted(listed) == sorted([*OPTIONAL, *(rule.__name__ for rule in REQUIRED)])


def test_every_link_has_a_target():
    for page in PAGES:
        prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text())
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", prose):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []
