"""Converts between the ledger's minor units and PayPal's decimal strings. Nothing is ever rounded."""

from ledger.domain.common.money import exponent, to_decimal

# ISO 4217 gives the forint and the Taiwan dollar two decimals, and PayPal takes none.
WITHOUT_DECIMALS = frozenset({"HUF", "JPY", "TWD"})


def to_paypal(minor: int, currency: str) -> str | None:
    """None if PayPal cannot pay exactly this much."""
    if minor <= 0:
        return None
    if currency not in WITHOUT_DECIMALS:
        return f"{to_decimal(minor, currency):f}"
    whole, fraction = divmod(minor, 10 ** exponent(currency))
    return None if fraction else str(whole)
