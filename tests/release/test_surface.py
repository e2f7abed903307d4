"""Every public name is for ever. The snapshot may gain lines and optional parts, and never lose one."""

import re
from pathlib import Path

import contextgate
from tests.release.surface import config_keys, surface
from tests.support import cli_reference

HERE = Path(__file__).parent
DOCS = HERE.parents[1] / "docs"


def test_the_public_surface_is_the_pinned_one():
    assert surface() == (HERE / "surface.txt").read_text()


def test_the_command_reference_is_current():
    assert cli_reference.page() == (DOCS / "cli.md").read_text()


def test_every_error_is_in_the_reference_with_its_code():
    exported = (getattr(contextgate, name) for name in contextgate.__all__)
    errors = [each for each in exported if isinstance(each, type) and issubclass(each, Exception)]
    rows = re.findall(r"\| `(\w+)` \| `(\w+)` \| (yes|no) \|", (DOCS / "errors.md").read_text())
    assert sorted(rows) == sorted(
        (each.__name__, each.code, "yes" if each.retryable else "no") for each in errors
    )


def test_every_setting_is_in_the_manual():
    named = set(re.findall(r"`\[?(\w+)\]?`", "".join(page.read_text() for page in DOCS.glob("*.md"))))
    assert {re.split(r"[ .]", key)[-1] for key in config_keys()} <= named
