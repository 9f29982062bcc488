"""Exceptions, reconciliations and bridges in the shop's words, for the console and the command line."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Literal, NamedTuple
from zoneinfo import ZoneInfo

from activities.providers import known
from ledger.domain.orders.provider import MANUAL
from ledger.domain.projections.cash_accounts import CREDIT
from ledger.finance import runs
from ledger.finance.bridge import Bridge, Cause, Step
from ledger.finance.bridging import Reconciled
from ledger.store.queries.reconciliations import Run

# A worker that is up takes a run within a second or two.
WORKER_PATIENCE = timedelta(seconds=15)


class Kind(NamedTuple):
    title: str
    advice: str


_KINDS = {
    "missing_in_ledger": Kind(
        "Not in the ledger",
        "If its payment belongs to one of the ledger's orders, this resolves itself once the ledger has "
        "read it. Otherwise, import the order or book the refund yourself.",
    ),
    "different_amount": Kind("Amounts differ", "Look it up at the provider, and book the difference."),
    "different_status": Kind(
        "Outcomes differ", "This resolves itself if the two agree when the ledger next reads the payment."
    ),
    "duplicate": Kind("Paid or listed twice", "Check at the provider whether the customer had it twice."),
    "overdrawn": Kind("More refunded than was paid", "Check the order's refunds and disputes for a repeat."),
    "possible_duplicate": Kind("May have been refunded twice", "Check whether the customer had both."),
    "late_success": Kind(
        "Paid after it was given up", "Check that the customer was not also paid in another way."
    ),
    "unrecognised_refund": Kind(
        "Marked as ours, with no record of it",
        "This can follow a restored backup. Find out who asked for it.",
    ),
    "approval_missing": Kind(
        "Paid with no approval on record", "This can follow a restored backup. Find out who approved it."
    ),
    "dispute_prevented": Kind(
        "Dispute with an unclear outcome", "Find out who has the money, and answer on the order's page."
    ),
    "paid_by_the_shop": Kind("Counted as paid by the shop", "Check that the shop really paid it."),
    "unpaid_after_all": Kind(
        "The customer may still be owed", "No queue shows it. Pay them, or say why not."
    ),
    "shipped_after_refund": Kind("Shipped after it was refunded", "Recall the parcel, or charge for it."),
    "order_changed": Kind(
        "The shop changed the order", "A person reviews each of its refunds until this is resolved."
    ),
    "not_shown_in_shop": Kind("Not shown on the shop's order", "Add it there, so that nobody pays it again."),
    "order_refused": Kind("An order could not be recorded", "Correct it in the shop, and send it again."),
}
_CAUSES: dict[Cause, str] = {
    "disputes": "Disputes, which {}'s total leaves out",
    "pending": "Still pending, so not booked yet",
    "booked_in_another_month": "Made in this month, and booked in another",
    "made_in_another_month": "Booked in this month, and made in another",
    "failed_in_another_month": "Failed refunds that the two count in different months",
    "not_yet_listed": "Too recent for {} to list",
    "by_hand": "Recorded as paid by hand",
    "other_account": "In another account at {}",
    "other_currency": "Settled in another currency",
    "missing_in_ledger": "Exceptions: not in the ledger",
    "missing_at_provider": "Exceptions: not at {}",
    "different_amount": "Exceptions: amounts differ",
    "different_status": "Exceptions: outcomes differ",
    "duplicate": "Exceptions: paid or listed twice",
}


class Row(NamedTuple):
    """A line of a bridge. Each `sum` is the one before it and the lines between."""

    key: str
    title: str
    amount: int
    role: Literal["line", "sum"] = "line"
    step: Step | None = None


class Outcome(NamedTuple):
    tone: Literal["good", "warn", "bad"]
    word: str
    text: str


def provider_title(name: str) -> str:
    if name == MANUAL:
        return "Paid by hand"
    if name in known.KNOWN:
        return known.KNOWN[name].title
    title = name.removeprefix(CREDIT).replace("_", " ").capitalize()
    return f"{title} (as credit)" if name.startswith(CREDIT) else title


def exception_kind(kind: str) -> Kind:
    if (provider := kind.removeprefix("missing_at_")) != kind:
        return Kind(
            f"Not at {provider_title(provider)}",
            "Look for it there. If it was never made, the customer has not been paid.",
        )
    return _KINDS.get(kind) or Kind(kind.replace("_", " ").capitalize(), "")


def bridge_rows(provider: str, bridge: Bridge) -> Iterator[Row]:
    title = provider_title(provider)
    yield Row("ours", "The ledger's own refunds, less any that came back", bridge.ours)
    elsewhere, disputes = bridge.made_elsewhere, bridge.disputes
    yield Row("made_elsewhere", "Refunds made elsewhere", elsewhere.amount, step=elsewhere)
    yield Row("disputes_booked", "Disputes", disputes.amount, step=disputes)
    yield Row("in_books", "In the ledger's books", bridge.in_books, "sum")
    for cause, step in bridge.causes.items():
        yield Row(cause, _CAUSES[cause].format(title), step.amount, step=step)
    yield Row("unexplained", "Unexplained", bridge.unexplained, step=bridge.without_cause)
    yield Row("at_provider", f"{title}'s own total of refunds", bridge.at_provider, "sum")


def basis(reconciled: Reconciled) -> str:
    if reconciled.from_api:
        return (
            "Its total is the refunds that it lists as made in the month, less those that had failed by then."
        )
    return "Its total is the refunds in its downloaded report, less those that came back in the month."


def why_not_reconciled(provider: str) -> str:
    if provider == MANUAL:
        return "No provider lists what people pay by hand. Compare it with your bank's statement."
    if provider == "woocommerce":
        return "WooCommerce's list can lack a refund that was paid. Compare it with the gateway's statement."
    if provider in known.KNOWN:
        return "No reconciliation of this whole month has read it."
    return "No reconciliation of this whole month has read it. One can, only if it gives statements."


def period_of(run: Run, zone: ZoneInfo) -> str:
    if run.starts_at is None or run.ends_at is None:
        return "the span of a report"
    first, last = run.starts_at.astimezone(zone), (run.ends_at - timedelta(microseconds=1)).astimezone(zone)
    return f"{first.day} {first:%b %Y} to {last.day} {last:%b %Y}"


def started_by(run: Run) -> str:
    return run.asked_by or "the daily schedule"


def outcome(run: Run, now: datetime) -> Outcome:
    read = ", ".join(map(provider_title, run.providers)) + ("" if run.from_api else "'s report")
    found = f"{run.matched:,} matched, {run.differences:,} differed, {run.raised:,} raised as new exceptions."
    match runs.state_of(run, now):
        case "waiting" if now - run.asked_at < WORKER_PATIENCE:
            return Outcome("warn", "waiting", "A worker has yet to take it up.")
        case "waiting":
            return Outcome("bad", "waiting", "No worker has taken it up. Check that the workers are running.")
        case "never_started":
            return Outcome("bad", "never ran", "No worker took it up.")
        case "running":
            return Outcome("warn", "running", "The providers are being read.")
        case "stopped":
            return Outcome("bad", "stopped", "Nothing has been heard from the process that was running it.")
        case "failed":
            rest = [f"{read}: {found}"] if run.providers else []
            return Outcome("bad", "failed", " ".join([*run.failures, *rest]))
        case "finished" if not run.providers:
            return Outcome("warn", "nothing read", "The worker has no provider that gives a statement.")
        case _:
            return Outcome("warn" if run.differences else "good", "finished", f"{read}: {found}")
