"""Templates, and the filters that they use. Everything is escaped."""

import math
import re
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from ledger.autonomy.metrics.words import duration, percent
from ledger.domain.common.money import show, to_decimal
from refund_ledger.presentation import cases
from refund_ledger.presentation.decisions import describe_status
from refund_ledger.web.console.factors import describe_factor

AUDITS = "audits"
SECOND_LOOKS = "second-looks"
QUEUE_TITLES = {
    "review": "Awaiting review",
    "handoffs": "Handed off",
    "blocked": "Blocked",
    "goods": "Awaiting goods",
    "payout": "Manual payouts",
    "trouble": "Failed or unknown",
    AUDITS: "Audits",
    "sending": "Being paid",
    SECOND_LOOKS: "Second looks",
}


def render(request: Request, template: str, status: int, **values: Any) -> HTMLResponse:
    page = _TEMPLATES.get_template(template).render(simulated=request.app.state.simulated, **values)
    return HTMLResponse(page, status)


def _is_picture(address: str, origins: Sequence[str]) -> bool:
    """The page's content security policy names the same hosts, so the browser checks this again."""
    return address.lower().startswith(tuple(f"{origin}/" for origin in origins))


def _age(since: datetime, now: datetime) -> str:
    minutes = max(0, int((now - since).total_seconds() // 60))
    if minutes < 60:
        return f"{minutes} min"
    return f"{minutes // 60} h" if minutes < 48 * 60 else f"{minutes // (24 * 60)} days"


_TEMPLATES = Environment(
    loader=PackageLoader("refund_ledger.web.console"),
    autoescape=True,
    auto_reload=False,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals["queue_titles"] = QUEUE_TITLES
_TEMPLATES.filters |= {
    "signal": cases.describe_signal,
    "turn": cases.describe_turn,
    "note": cases.describe_note,
    "money": show,
    "figure": lambda amount, currency: f"{to_decimal(amount, currency):f}",
    "status": describe_status,
    "age": _age,
    "percent": percent,
    # Rounded down, so that a bound just short of its target never looks as if it met it.
    "bound": lambda rate: percent(math.floor(rate * 1_000) / 1_000),
    "factor": describe_factor,
    "duration": duration,
    "grouped": "{:,}".format,
    "words": lambda code: code.replace("_", " "),
    "time": lambda moment: f"{moment.day} {moment:%b %Y, %H:%M} UTC",
}
_TEMPLATES.tests |= {
    "web_address": lambda text: re.fullmatch(r"https?://\S+", text, re.IGNORECASE) is not None,
    "urgent": cases.is_urgent,
    "picture": _is_picture,
}
