"""Every link in the manual leads somewhere, and so does every mention of one of its pages in the source."""

import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
SOURCE_FOLDERS = (".ci", "benchmarks", "deploy", "examples", "src", "tests")

CODE_BLOCK = re.compile(r"^ *(`{3,}).*?^ *\1 *$", re.MULTILINE | re.DOTALL)
CODE_SPAN = re.compile(r"`[^`\n]*`")
LINK = re.compile(r"\]\(([^)\s]+)[^)]*\)|^\[[^\]]+\]: +(\S+)", re.MULTILINE)
HEADING = re.compile(r"^#{1,6} +(.+?) *$", re.MULTILINE)
EXPLICIT_ANCHOR = re.compile(r'<a (?:id|name)="([^"]+)"')
# A path that goes on from another, as in a URL, is not one of ours.
MENTION = re.compile(r"(?<![\w/.-])docs/[\w./-]*\w(?:#[\w-]+)?")


def prose(page):
    return CODE_BLOCK.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    """As GitHub makes them: lower case, no punctuation, and a number after a repeated heading."""
    text = prose(page)
    found = set(EXPLICIT_ANCHOR.findall(text))
    for heading in HEADING.findall(text):
        words = re.sub(r"\]\([^)]*\)", "", heading).lower()
        anchor = first = re.sub(r"[^\w -]", "", words).replace(" ", "-")
        repeats = 0
        while anchor in found:
            repeats += 1
            anchor = f"{first}-{repeats}"
        found.add(anchor)
    return found


def resolves(link, folder, page=None):
    path, _, anchor = unquote(link).partition("#")
    target = folder / path if path else page
    return target.exists() and (not anchor or target.suffix != ".md" or anchor in anchors(target))


def broken_links(page):
    links = (inline or defined for inline, defined in LINK.findall(CODE_SPAN.sub("", prose(page))))
    return [link for link in links if not urlsplit(link).scheme and not resolves(link, page.parent, page)]


def source_files():
    below = (path for folder in SOURCE_FOLDERS for path in (ROOT / folder).rglob("*"))
    paths = (*ROOT.iterdir(), *below)
    return [path for path in paths if path.is_file() and "__pycache__" not in path.parts]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_relative_link_and_anchor_resolves(page):
    assert broken_links(page) == []


def test_every_page_that_the_source_names_exists():
    mentions = [
        (str(path.relative_to(ROOT)), mention)
        for path in source_files()
        for mention in MENTION.findall(path.read_text(encoding="utf-8", errors="replace"))
    ]
    assert len(mentions) > 10
    assert [(file, mention) for file, mention in mentions if not resolves(mention, ROOT)] == []


def test_a_missing_page_or_anchor_is_noticed(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# The `payout.send` message\n## Twice\n## Twice\n"
        "```sh\n# A comment\n[in code](nowhere.md)\n```\n"
        "[a](#the-payoutsend-message) [b](page.md#twice-1) [c](https://example.com/x) `[d](nowhere.md)`\n"
        "[e](missing.md) [`f`](page.md#twice-2) [g](#a-comment)\n"
    )
    assert broken_links(page) == ["missing.md", "page.md#twice-2", "#a-comment"]
