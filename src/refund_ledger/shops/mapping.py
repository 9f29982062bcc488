"""What the shops' mappings have in common."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from functools import cache

from babel.numbers import is_currency

from ledger.domain.common.errors import BadInput
from ledger.domain.common.money import allocate, exponent, show
from ledger.domain.orders.order_format import MAX_LINES, OrderRecord, parse_order
from ledger.domain.shop_updates.partial_versions import Guess, PartialRecord

_LEDGER_REFUND = re.compile(r"(?<![0-9a-z])rf_[0-9a-f]{24}(?![0-9a-z])")
_STRIPE_PAYMENT = re.compile(r"(pi|ch|py)_[0-9A-Za-z]{8,}")
_STRIPE_REFUND = re.compile(r"(re|pyr)_[0-9A-Za-z]{8,}")
_MAX_LABEL = 2_000
_MAX_ID = 200
_MAX_TAGS = 500
NOT_GOODS = ("tip", "duties", "fees")

Parcel = dict[str, object]


@dataclass
class Charge:
    """A line, or the shipping, while its discount and tax are still being worked out."""

    line_id: str
    name: str | None
    unit_price: int
    quantity: int = 1
    discount: int = 0
    tax: int = 0
    category: str | None = None
    irreversible: bool = False
    source_id: str | None = None
    sku: str | None = None
    part_of: str | None = None
    removed: int = 0
    measure: str | None = None

    @property
    def net(self) -> int:
        return self.unit_price * self.quantity - self.discount


def extra(line_id: str, name: str, price: int, tax: int = 0) -> list[Charge]:
    """A charge that the shop keeps outside its lines, if there is one."""
    return [Charge(line_id, name, price, tax=tax, category=line_id)] if price or tax else []


def spread_discount(amount: int, *groups: Sequence[Charge]) -> None:
    """Each group takes what it can, in turn. What none can take shows up when the total is checked."""
    for charges in groups:
        values = [max(charge.net, 0) for charge in charges]
        taken = min(max(amount, 0), sum(values))
        for charge, share in zip(charges, allocate(taken, values), strict=True):
            charge.discount += share
        amount -= taken


def spread_tax(amount: int, *groups: Sequence[Charge]) -> None:
    """By value, over the first group that is worth as much as the tax, or else over the last."""
    charges = next((group for group in groups if sum(c.net for c in group) >= amount), groups[-1])
    values = [max(charge.net, 0) for charge in charges]
    for charge, share in zip(
        charges, allocate(amount, values if any(values) else [1] * len(values)), strict=True
    ):
        charge.tax += share


def added_up(charges: Sequence[Charge], tax_included: bool) -> int:
    return sum(charge.net + (0 if tax_included else charge.tax) for charge in charges)


def require_total(field: str, total: int, parts: int, currency: str) -> None:
    if parts != total:
        raise BadInput(
            f"{field}: the order says {show(total, currency)}, but its lines, discounts, shipping and tax "
            f"add up to {show(parts, currency)}. Compare it with the order in the shop, and export it again."
        )


def finish(
    lines: Sequence[Charge],
    shipping: Charge,
    currency: str,
    can_clear: Iterable[str],
    guessed: Iterable[Guess],
    **fields: object,
) -> OrderRecord:
    """`can_clear` and `guessed` are those of a `PartialRecord`. Made-up ids are added to the guesses."""
    if not 0 < len(lines) <= MAX_LINES:
        raise BadInput(f"the order has {len(lines):,} lines, and can have 1 to {MAX_LINES:,}")
    for charge in (*lines, shipping):
        if charge.net < 0:
            name = (charge.name or charge.line_id)[:60]
            raise BadInput(
                f"the discount on {name!r}, {show(charge.discount, currency)}, "
                f"is more than its price, {show(charge.net + charge.discount, currency)}"
            )
    record = parse_order(
        fields
        | {
            "currency": currency,
            "lines": [vars(line) | {"name": label(line.name or "")} for line in lines],
            "shipping": {"price": shipping.net, "tax": shipping.tax},
        }
    )
    guesses = set(guessed)
    if record.customer_id == guest(record.order_id):
        guesses.add("customer_id")
    if [payment.reference for payment in record.payments] == [_unidentified(record.order_id)]:
        guesses.add("payments")
    stated = {name: getattr(record, name) for name in OrderRecord.model_fields}
    return PartialRecord(**stated, can_clear=frozenset(can_clear), guessed=frozenset(guesses))


def parcel(
    units: Mapping[str, int],
    status: str,
    shipped_at: datetime | None = None,
    delivered_at: datetime | None = None,
    tracking: str = "",
) -> Parcel:
    return {
        "items": [{"line_id": line_id, "quantity": count} for line_id, count in units.items()],
        "status": status,
        "shipped_at": shipped_at,
        "delivered_at": delivered_at,
        "tracking": label(tracking),
    }


def not_goods(lines: Sequence[Charge]) -> Counter[str]:
    """No parcel holds a tip or a fee. They go with the first, or they would be awaited for ever."""
    return Counter({line.line_id: line.quantity for line in lines if line.category in NOT_GOODS})


def code(text: str) -> str | None:
    """A SKU or a locale that cannot be an id is left out, as it is no reason to refuse an order."""
    return text if 0 < len(text) <= _MAX_ID and text.isprintable() else None


def country(*codes: str) -> str | None:
    """The first that is given. If that is no ISO code, another address's country would be a guess."""
    first = next(filter(None, codes), "")
    return first if re.fullmatch("[A-Za-z]{2}", first) else None


def tags(text: str) -> list[str]:
    return list(filter(None, (label(tag.strip()) for tag in text.split(","))))[:_MAX_TAGS]


def full_name(*people: tuple[str, str]) -> str | None:
    return label(next(filter(None, (" ".join(names).strip() for names in people)), ""))


def label(text: str) -> str | None:
    """A no-break space looks like any other, and would keep a tag from matching its rule."""
    return text.replace("\0", "").replace("\xa0", " ")[:_MAX_LABEL] or None


def order_id(number: str) -> str:
    """What the customer quotes, less the `#`, which a URL would take for a fragment."""
    return number.removeprefix("#").strip()


def guest(order_id: str) -> str:
    return f"guest-{order_id}"


def payment(order_id: str, gateways: Sequence[str], captured: int, *ids: str) -> dict[str, object]:
    """With several gateways and no word of what each took, a person has to choose where money goes."""
    names = {provider_name(gateway) for gateway in gateways if gateway.strip()} or {"unknown"}
    provider = names.pop() if len(names) == 1 else "mixed"
    # Shopify Payments and WooPayments have such ids too, but in accounts that the shop's key cannot reach.
    stripe_id = next(filter(_STRIPE_PAYMENT.fullmatch, ids), None) if provider == "stripe_unlinked" else None
    if stripe_id:
        return {"provider": "stripe", "reference": stripe_id, "captured": captured}
    return {"provider": provider, "reference": _unidentified(order_id), "captured": captured}


def _unidentified(order_id: str) -> str:
    return f"order-{order_id}"


def provider_name(gateway: str) -> str:
    """`Shopify Payments` in a CSV is `shopify_payments` in JSON."""
    name = re.sub(r"[\W_]+", "_", gateway.lower()).strip("_")[:60]
    words = name.split("_")
    if "stripe" in words:
        return "stripe_unlinked"
    return "paypal" if {"paypal", "ppcp"} & set(words) else name or "unknown"


def ledger_refund_id(note: str) -> str | None:
    match = _LEDGER_REFUND.search(note.lower())
    return match[0] if match else None


def stripe_refund_id(*ids: str) -> str | None:
    """Only for fields that a gateway fills. A person's note may quote a refund that this one replaces."""
    return next(filter(_STRIPE_REFUND.fullmatch, ids), None)


# These raise ValueError, with words that follow the value in a message.


@cache
def currency_code(text: str) -> str:
    if not is_currency(text.upper()):
        raise ValueError("is not a currency code such as USD")
    return text.upper()


def minor_units(amount: Decimal, currency: str, signed: bool = False) -> int:
    minor = amount.scaleb(exponent(currency))
    if minor % 1:
        raise ValueError(f"has more decimals than {currency}, which has {exponent(currency)}")
    if minor < 0 and not signed:
        raise ValueError("should not be negative")
    return int(minor)


def plausible(at: datetime) -> datetime:
    if not 1990 <= at.year <= 2200:
        raise ValueError("is not between 1990 and 2200")
    return at
