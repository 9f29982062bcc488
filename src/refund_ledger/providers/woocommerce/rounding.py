"""WooCommerce rounds each figure by itself, to the shop's decimals, which need not be the currency's."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Decimal

from ledger.domain.common.money import exponent
from refund_ledger.shops.fields import Fields

_HALF = Decimal("0.5")


@dataclass
class Entry:
    """A product, fee or shipping line. `net` is before tax. Both are in minor units."""

    kind: str
    source: Fields
    net: int
    tax: int

    @classmethod
    def of(cls, kind: str, source: Fields) -> "Entry":
        source.require("total")
        return cls(kind, source, money(source, "total", signed=True), money(source, "total_tax", signed=True))


def money(source: Fields, name: str, signed: bool = False) -> int:
    """To the nearest minor unit, as a gateway charges it."""
    if source.number(name) < 0 and not signed:
        raise source.refused(name, "should not be negative")
    return int(_shown(source, name).to_integral_value(ROUND_HALF_UP))


def settle(order: Fields, entries: Sequence[Entry], gifts: int) -> None:
    """Gives what the lines miss the total by to those that were rounded most, if rounding explains it."""
    missing = money(order, "total") + gifts - sum(entry.net + entry.tax for entry in entries)
    step = _step(order, entries)
    if not missing or not _is_rounding(order, entries, _shown(order, "total") + gifts, step):
        return

    def rounded_up_by(entry: Entry) -> Decimal:
        return entry.net + entry.tax - _finer_net(entry, step) - _finer_tax(entry, step)

    sign = 1 if missing > 0 else -1
    priced = sorted((entry for entry in entries if entry.net > 0), key=rounded_up_by, reverse=sign < 0)
    for entry in priced * 3:  # A line's price, its tax and a discount on it may each be a step out.
        change = sign * min(abs(missing), max(int(step), 1))
        if entry.tax and entry.tax + change >= 0:
            entry.tax += change
        elif entry.net + change >= 0:
            entry.net += change
        else:
            continue
        missing -= change


def _is_rounding(order: Fields, entries: Sequence[Entry], total: Decimal, step: Decimal) -> bool:
    """The order's other figures have to vouch for the total, so that a real mismatch is still refused."""
    shown_net = sum((_shown(entry.source, "total") for entry in entries), Decimal(0))
    finer_net = sum((_finer_net(entry, step) for entry in entries), Decimal(0))
    line_tax = sum((_finer_tax(entry, step) for entry in entries), Decimal(0))
    if abs(finer_net + line_tax - total) <= _HALF:
        return True
    # A shop that rounds at the subtotal gives the tax that it charged only for the whole order.
    tax = _shown(order, "total_tax")
    rates = sum(max(len(entry.source.each("taxes")), 1) for entry in entries)
    if not order.has("total_tax") or abs(tax - line_tax) > max(step * (rates + 1) / 2, _HALF):
        return False
    hides_fractions = step > 1 or abs(finer_net - shown_net) > step / 100
    slack = max(step, _HALF) if hides_fractions else _HALF
    return abs(shown_net + tax - total) <= _HALF or abs(finer_net + tax - total) <= slack


def _step(order: Fields, entries: Sequence[Entry]) -> Decimal:
    """The smallest sum that the shop shows, in minor units: 100 for kronor with no decimals."""
    figures = [order.number("total")]
    figures += [entry.source.number(name) for entry in entries for name in ("total", "total_tax")]
    decimals = max(-int(figure.as_tuple().exponent) for figure in figures)
    return Decimal(1).scaleb(exponent(order.currency) - decimals)


def _finer_net(entry: Entry, step: Decimal) -> Decimal:
    shown = _shown(entry.source, "total")
    finer = _shown(entry.source, "price") * entry.source.number("quantity")
    return finer if entry.source.has("price") and abs(finer - shown) < step else shown


def _finer_tax(entry: Entry, step: Decimal) -> Decimal:
    shown, rates = _shown(entry.source, "total_tax"), entry.source.each("taxes")
    finer = sum((_shown(rate, "total") for rate in rates), Decimal(0))
    return finer if rates and abs(finer - shown) < step else shown


def _shown(source: Fields, name: str) -> Decimal:
    return source.number(name).scaleb(exponent(source.currency))
