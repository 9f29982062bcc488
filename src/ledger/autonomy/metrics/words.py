"""The figures in words, as both the command and the dashboard show them."""

from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

from ledger.autonomy.metrics.figures import Accuracy, Figures, Ratio, Refunded, Report, Sum, Trends, WorkSaved
from ledger.domain.common.money import show
from ledger.domain.requests.segments import MIXED, NO_PRODUCT
from ledger.domain.streams.autonomy import MISHAPS, Mishap

NO_DATA = "no data"
TIERS = {"auto": "Automatic", "review": "Reviewed", "block": "By exception"}
OUTSIDE = "Outside the ledger"
SUMS_GO_BY = "Sums go by the day on which the books record the payment, not the day of the request."
RATES_GO_BY = "Rates go by the day of the request, and costs and customers by the day of the order."
WEIGHTED = "Weighted by each audit's chance of being drawn: one drawn at 2% stands for 50 refunds."
_LATER = {"reversal": "reversed", "chargeback": "charged back", "complaint": "complained about"}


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


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'s' * (count != 1)}"


def reason_name(reason: str) -> str:
    return _capitalised(reason.replace("_", " "))


def product_name(product: str) -> str:
    return {NO_PRODUCT: "No product category", MIXED: "Several categories"}.get(
        product, _capitalised(product)
    )


def period(report: Report) -> str:
    def day(moment: datetime) -> str:
        local = moment.astimezone(ZoneInfo(report.time_zone))
        return f"{local.day} {local:%b %Y}"

    first = day(report.since) if report.since else "The beginning"
    last = day(report.until - timedelta.resolution) if report.until else "today"
    return f"{first} to {last}, in {report.time_zone.replace('_', ' ')} time."


def breakdowns(refunded: Refunded) -> dict[str, list[tuple[str, Sum]]]:
    """Each of them adds up to the total."""
    outside = [(OUTSIDE, refunded.outside)] if refunded.outside != Sum() else []
    reviewers = [(name or "No approval on record", each) for name, each in refunded.by_reviewer.items()]
    return {
        "By whom": [("Automatically", refunded.automatic), *reviewers, (OUTSIDE, refunded.outside)],
        "By reason": [(reason_name(name), each) for name, each in refunded.by_reason.items()] + outside,
        "By product": [(product_name(name), each) for name, each in refunded.by_product.items()] + outside,
    }


def remarks(refunded: Refunded, currency: str) -> Iterator[str]:
    if back := refunded.total.came_back:
        net = show(refunded.total.paid - back, currency)
        yield f"{show(back, currency)} came back from failed or reversed refunds, which leaves {net}."
    if refunded.listed:
        yield f"Not counted: {show(refunded.listed, currency)} that the shop lists and no provider confirms."
    if refunded.listed_in_doubt:
        doubted = show(refunded.listed_in_doubt, currency)
        yield f"Not counted: {doubted} in the shop's list that may be a copy of another refund, or unpaid."


def work_saved(work: WorkSaved) -> list[Headline]:
    automatic = counted(work.automatic, "automatic refund")
    handled = f"{work.handled:,} more that needed staff for goods or payment"
    return [
        Headline(
            "Nobody touched",
            f"{work.untouched:,} of {work.refunds:,}",
            f"{automatic}, less {work.audited:,} drawn for audit and {handled}",
        ),
        Headline(
            "Time saved",
            f"about {round(work.hours, 1):,} h".replace(".0 ", " ") if work.untouched else "none",
            f"Assumes that each would have taken a person {counted(work.minutes_per_refund, 'minute')}",
        ),
    ]


def what_followed(later: Mapping[Mishap, int]) -> list[str]:
    return [f"{later[kind]:,} later {_LATER[kind]}" for kind in MISHAPS if later.get(kind)]


def audited_accuracy(accuracy: Accuracy) -> Headline:
    later = f" ({', '.join(what_followed(accuracy.later))})" if accuracy.later else ""
    basis = (
        f"{accuracy.audits - accuracy.wrong:,} judged right{later}, {accuracy.wrong:,} judged wrong,"
        f" {accuracy.waiting:,} not yet judged"
    )
    return Headline("Audited accuracy, weighted", percent(accuracy.rate), basis)


def headlines(figures: Figures) -> list[Headline]:
    each = figures.refunds_per_customer
    return [
        audited_accuracy(figures.audited_accuracy),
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


def baseline_caveat(metrics: Trends) -> str:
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


def _capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def _share(title: str, ratio: Ratio, what: str) -> Headline:
    return Headline(title, percent(ratio.rate), f"{ratio.count:,} of {ratio.of:,} {what}" if ratio.of else "")
