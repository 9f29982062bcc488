"""Every name that the manual promises can be imported from where it says."""

import re
from importlib import import_module
from pathlib import Path

import pytest

PAGE = Path(__file__).parents[2] / "docs" / "reference" / "python.md"
ROWS = re.findall(r"^\| `([\w.]+)` \| (.*?) \|", PAGE.read_text(), re.MULTILINE)


def test_the_page_is_read():
    assert len(ROWS) >= 21


@pytest.mark.parametrize(("module", "names"), ROWS, ids=[module for module, _ in ROWS])
def test_a_public_name_keeps_its_path(module, names):
    assert [name for name in re.findall(r"`(\w+)`", names) if not hasattr(import_module(module), name)] == []
