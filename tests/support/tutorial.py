"""Reads docs/tutorial.md: each `sh` block is a step, and a `text` block after it is part of its output."""

import re
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]


class Step(NamedTuple):
    commands: str
    excerpt: str = ""


def tutorial_steps():
    steps = []
    for language, text in re.findall(
        r"```(\w*)\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.DOTALL
    ):
        if language == "sh":
            steps.append(Step(text))
        else:
            assert language == "text" and not steps[-1].excerpt, f"Nothing would run or check this:\n{text}"
            steps[-1] = steps[-1]._replace(excerpt=text)
    return steps


def assert_shows(printed, excerpt):
    """Each line of the excerpt is a whole printed line, in the same order. An ellipsis matches anything."""
    lines = iter(printed.splitlines())
    for wanted in filter(None, excerpt.splitlines()):
        pattern = ".*".join(map(re.escape, wanted.split("…")))
        assert any(re.fullmatch(pattern, line) for line in lines), f"{wanted!r} is not in:\n{printed}"
