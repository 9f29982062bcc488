"""Block Kit's pieces. What a customer or a shop wrote goes through `plain`, which Slack does not parse."""

import re
from collections.abc import Iterable
from typing import Any

Block = dict[str, Any]

# A section may have 3,000 characters. This leaves room however Slack counts them, and keeps a message short.
MAX_TEXT = 1_200
MAX_LINE = 400
# Control characters, those that reverse the direction of the text after them, and halves of characters.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: str, limit: int = MAX_TEXT) -> Block:
    return {"type": "plain_text", "text": _clipped(text, limit), "emoji": False}


def one_line(text: str, limit: int = MAX_LINE) -> str:
    """So that nobody else's text can pass for a line of ours."""
    return _clipped(" ".join(_UNSAFE.sub(" ", text).split()), limit)


def section(*lines: str) -> Block:
    return {"type": "section", "text": plain("\n".join(map(one_line, lines)))}


def titled(title: str, lines: Iterable[str]) -> list[Block]:
    """Nothing, if there are no lines."""
    text = "\n".join(filter(None, (one_line(line, MAX_TEXT) for line in lines)))
    heading = {"type": "context", "elements": [plain(title)]}
    return [heading, {"type": "section", "text": plain(text)}] if text else []


def console_link(web_url: str, refund_id: str) -> Block:
    text = f"<{web_url.rstrip('/')}/console/refunds/{refund_id}|Open it in the console>"
    return {"type": "section", "text": {"type": "mrkdwn", "text": text, "verbatim": True}}


def button(action_id: str, label: str, value: str, style: str | None = None) -> Block:
    styled = {"style": style} if style else {}
    return {"type": "button", "action_id": action_id, "text": plain(label, 75), "value": value, **styled}


def field(name: str, label: str, limit: int, optional: bool = False, multiline: bool = False) -> Block:
    element = {"type": "plain_text_input", "action_id": name, "max_length": limit, "multiline": multiline}
    return {
        "type": "input",
        "block_id": name,
        "label": plain(label),
        "element": element,
        "optional": optional,
    }


def _clipped(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[: limit - 1]}…"
