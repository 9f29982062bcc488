"""Ids derive from the ledger, the order and the request, so a retry or a restore arrives at the same ones."""

import hashlib


def derive(prefix: str, *names: str) -> str:
    # No name may contain a NUL, so the joined text is unambiguous.
    return f"{prefix}_{hashlib.sha256(chr(0).join(names).encode()).hexdigest()[:24]}"


def leg_id(refund_id: str, number: int) -> str:
    return f"{refund_id}-{number}"


def rma(refund_id: str) -> str:
    return f"RMA-{refund_id[-12:].upper()}"
