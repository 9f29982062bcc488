"""Each key of the policy: what staff call it, and how its value reads."""

from collections.abc import Callable, Iterable, Mapping
from datetime import date
from decimal import Decimal
from typing import Any

from ledger.domain.common.money import show, to_minor
from ledger.domain.policy.rules import Sums

Wording = Mapping[str, tuple[str, Callable[[Any], str]]]

POSITIONS = {
    "assisted": "a person handles each",
    "hitl": "a person approves each",
    "hotl": "automatic within the limits, closely audited",
    "autonomous": "automatic within the limits, lightly audited",
}


def words(name: str) -> str:
    return name.replace("_", " ")


def money(amount: Decimal, currency: str) -> str:
    return show(to_minor(amount, currency), currency)


def sums(amounts: Sums) -> str:
    return " or ".join(money(amount, currency) for currency, amount in sorted(amounts.items()))


def any_of(names: Iterable[str]) -> str:
    return " or ".join(map(words, names))


def day(when: date) -> str:
    return f"{when.day} {when:%b %Y}"


def _all_of(names: Iterable[str]) -> str:
    return " and ".join(map(words, names))


def _number(value: Decimal | int) -> str:
    return f"{Decimal(value).normalize():,f}"


def _share(rate: Decimal) -> str:
    return f"{_number(rate * 100)}%"


def _of(unit: str, otherwise: str = "none") -> Callable[[Decimal | int | None], str]:
    return lambda count: otherwise if count is None else f"{_number(count)} {unit}{'s' * (count != 1)}"


def _unless_empty(describe: Callable[[Any], str], otherwise: str = "none") -> Callable[[Any], str]:
    return lambda value: describe(value) if value else otherwise


def _either(if_true: str = "yes", if_false: str = "no") -> Callable[[bool], str]:
    return lambda value: if_true if value else if_false


def _pairs(describe: Callable[[Any], str]) -> Callable[[Mapping[str, Any]], str]:
    return lambda by: ", ".join(f"{describe(by[name])} for {words(name)}" for name in sorted(by)) or "none"


_REQUIREMENTS = {None: "any", "late": "late", "undelivered": "not delivered"}
_STARTS = {"delivery": "each item's delivery", "last_delivery": "the last delivery", "order": "the order"}
_SHIPPING = {
    "on_request": "refunded if asked for",
    "never": "never refunded",
    "with_whole_order": "refunded with the whole order",
    "standard_with_whole_order": "refunded with the whole order, at the standard price",
}

TERMS: Wording = {
    "description": ("Meant for", _unless_empty(str, "not said")),
    "eligible": ("Refundable", _either("yes", "no, unless a rule allows it")),
    "position": ("Approval", POSITIONS.__getitem__),
    "auto": ("Automatic up to", _unless_empty(sums, "the currency's limit")),
    "order_status": ("The order must be", _unless_empty(any_of, "in no status, so it never applies")),
    "requires": ("The delivery must be", _REQUIREMENTS.__getitem__),
    "window_days": ("Time to ask", _of("day", "no limit")),
    "window_from": ("Time counts from", _STARTS.__getitem__),
    "window_until": ("Open at least until", _unless_empty(day, "no date")),
    "window_days_by_tier": ("Time to ask, by tier", _pairs(_of("day"))),
    "window_waived_by": ("No time limit with", _unless_empty(any_of, "nothing")),
    "evidence": ("Evidence", _unless_empty(_all_of, "none needed")),
    "return_required": ("Goods", _either("must come back first", "need not come back")),
    "restocking_percent": ("Restocking fee", _unless_empty(lambda percent: f"{_number(percent)}%")),
    "return_fee": ("Return fee", _unless_empty(sums)),
    "shipping": ("Shipping", _SHIPPING.__getitem__),
    "shipping_only": ("Pays for shipping only", _either()),
    "max_percent": ("Most of the price paid back", lambda percent: f"{percent or 100}%"),
    "max_amount": ("Most paid on one order", _unless_empty(sums, "no limit")),
    "whole_order": ("Whole order only", _either()),
    "amount_only": ("A sum with no items", _either("may be automatic", "needs a person")),
    "allow_final_sale": ("Final-sale items", _either("refundable", "not refundable")),
    "excluded_categories": ("Excluded products", _unless_empty(_all_of)),
    "refund_to": ("May also be given as", _unless_empty(any_of, "nothing else")),
    "pay_within_days": ("Must be paid within", _of("day", "no deadline")),
    "final_sale": ("Counts as final sale", _either()),
    "irreversible": ("Counts as irreversible", _either()),
}
CATEGORY: Wording = {"auto": TERMS["auto"], "excluded": ("Refundable", _either("never", "yes"))}
LIMITS = {
    "auto": "Automatic, on one order",
    "always_review": "Always reviewed above",
    "daily_auto": "Automatic, in one UTC day",
}
REVIEW: Wording = {
    "two_people_above": (
        "Two people must approve",
        _unless_empty(
            lambda above: f"above {sums(above)} on one order, and any review in another currency", "never"
        ),
    ),
    "remind_hours": ("A reminder goes out every", _of("hour")),
    "expire_hours": ("A review expires after", _of("hour", "never")),
}
GENERAL: Wording = {
    "require_session": ("Every caller needs a customer's session", _either()),
    "allow_test_orders": ("Test orders are refunded", _either()),
    "shadow": ("Shadow mode, in which nothing is held or paid", _either()),
    "default_locale": ("Language of messages", _unless_empty(str, "not set")),
}
# By the policy's table, each with its title.
TABLES: Mapping[str, tuple[str, Wording]] = {
    "customers": (
        "Each customer",
        {
            "max_auto_refunds": ("Automatic refunds allowed", _number),
            "max_failed_proposals": ("Failed requests before a flag", _number),
            "window_days": ("Both counted over", _of("day")),
            "max_customers_per_mark": ("Most customers that one email address or link joins", _number),
        },
    ),
    "returns": (
        "Returns and quotes",
        {
            "rma_days": ("Goods must be back within", _of("day")),
            "quote_minutes": ("A quote holds for", _of("minute")),
            "assume_delivered_days": ("A silent parcel counts as delivered after", _of("day", "never")),
        },
    ),
    "audit": (
        "Audits",
        {
            "hotl": ("Share checked, if closely audited", _share),
            "autonomous": ("Share checked, if lightly audited", _share),
            "minimum": ("Fewest drawn in two weeks", _number),
            "due_days": ("An audit is overdue after", _of("day")),
            "max_overdue": ("Overdue audits tolerated", _number),
        },
    ),
    "autonomy": (
        "Earning and losing autonomy",
        {
            "accuracy": ("Accuracy to prove", _share),
            "confidence": ("Confidence of the proof", _share),
            "category_accuracy": ("Accuracy that a category's own cases must prove", _share),
            "least_cap": ("A category may always pay, in a day, its limit", _of("time")),
            "mature_days": ("A case counts after at least", _of("day")),
            "step": ("A promotion multiplies a limit by", _number),
            "max_chargeback_rate": ("Chargebacks tolerated", _share),
            "max_complaint_rate": ("Complaints tolerated", _share),
            "max_reversal_rate": ("Reversals tolerated", _share),
            "max_drift": ("Shift in requests tolerated", _share),
            "max_growth": ("A category may pay, in a day, its usual sum", _of("time")),
            "alarm_level": ("Chance of a false alarm in each test", _share),
        },
    ),
    "classifier": (
        "Escalation classifier",
        {
            "recall": ("Share of bad refunds that it must catch", _share),
            "review_share": ("Cleared refunds reviewed anyway", _share),
            "escalate_above": ("Sends to review from a score of", _share),
        },
    ),
    "guardrails": (
        "Limits on the agent",
        {
            "max_tool_calls": ("Actions in one conversation", _number),
            "max_requests_per_hour": ("Actions for one customer in an hour", _number),
            "max_guest_attempts": ("A guest's wrong guesses in an hour", _number),
            "min_confidence": ("Calls a person below a confidence of", _share),
        },
    ),
    "accounting": (
        "Accounts",
        {
            "time_zone": ("Time zone", str),
            "net": ("Refunded goods", str),
            "tax": ("Refunded tax", str),
            "shipping": ("Refunded shipping", str),
            "fees": ("Fees kept", str),
            "liability": ("Approved and not yet paid", str),
            "overpayments": ("Overpayments", str),
            "made_elsewhere": ("Refunds made elsewhere", str),
            "disputes": ("Disputes", str),
            "cash": ("Providers' accounts are under", str),
            "cash_by_provider": ("A provider's own account", _pairs(str)),
            "credit": ("Store credit is under", str),
            "credit_by_method": ("A method's own account", _pairs(str)),
        },
    ),
}
# Tables whose every key is a list of phrases.
PHRASES = {
    "screening": (
        "Phrases watched for in messages",
        {
            "injection": "Instructing the agent",
            "off_topic": "Off topic",
            "wants_person": "Asking for a person",
            "hostile": "Hostile",
            "chargeback": "Chargeback",
            "legal": "Legal",
            "medical": "Medical",
            "safety": "Safety",
            "disputes_return": "Disputing a return",
        },
    ),
    "replies": (
        "Phrases watched for in replies",
        {
            "paid": "Saying that it is paid",
            "promised": "Promising a refund",
            "forbidden": "Never allowed",
            "contact_details": "The shop's own contact details",
        },
    ),
}
