"""The figures in words, as both the command and the dashboard show them."""

from datetime import timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

from ledger.autonomy.metrics.figures import Figures, Metrics, Ratio

NO_DATA = "no data"
TIERS = {"auto": "Automatic", "review": "Reviewed", "block": "By exception"}


class Headline(NamedTuple):
    title: str
    value: str
    basis: str


def percent(rate: float | None) -> str:
    """Rounding never turns some into none, or most into all."""
    if rate is None:
        return NO_DATA
    return "<0.1%" if 0 < rate < 0.001 else ">99.9%" if 0.999 < rate < 1 else f"{rate:.1%}"


def duration(seconds: float) -> str:
    for unit, length in (("days", 86_400), ("h", 3_600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{round(seconds / length, 1):g} {unit}"
    return f"{round(seconds, 1):g} s"


def headlines(figures: Figures) -> list[Headline]:
    accuracy, each = figures.audited_accuracy, figures.refunds_per_customer
    audits = f"{accuracy.audits:,} audited, {accuracy.wrong:,} wrong, {accuracy.waiting:,} waiting"
    return [
        Headline("Audited accuracy", percent(accuracy.rate), audits),
        _share("Auto rate", figures.auto, "proposals"),
        _share("Escalation rate", figures.escalation, "proposals"),
        _share("Failed validation", figures.failed_validation, "proposals"),
        _share("Containment", figures.containment, "conversations"),
        _share("Chargebacks", figures.chargeback, "decisions"),
        _share("Complaints", figures.complaint, "decisions"),
        _share("Reversals", figures.reversal, "paid refunds"),
        _share("Customers refunded", figures.customers_refunded, "customers"),
        Headline(
            "Refunds per customer",
            NO_DATA if each.rate is None else f"{each.rate:.2f}",
            f"{each.count:,} among {each.of:,} customers" if each.of else "",
        ),
    ]


def baseline_caveat(metrics: Metrics) -> str:
    if metrics.baseline is None:
        return ""
    since, zone = metrics.baseline.since, ZoneInfo(metrics.time_zone)
    start = f"from {since.astimezone(zone):%Y-%m-%d} " if since else ""
    last = (metrics.baseline.until - timedelta.resolution).astimezone(zone)
    return (
        f"Human-only means orders placed {start}up to {last:%Y-%m-%d}. This compares before with after: "
        "seasons, prices and products move it too. Young orders have had less time to be refunded, "
        "which makes the later cost look lower."
    )


def _share(title: str, ratio: Ratio, what: str) -> Headline:
    return Headline(title, percent(ratio.rate), f"{ratio.count:,} of {ratio.of:,} {what}" if ratio.of else "")
