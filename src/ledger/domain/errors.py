"""The public import path of the errors that a client raises."""

from ledger.domain.common.errors import BadInput, LedgerError, NotFound, Refused, Unavailable

__all__ = ["BadInput", "LedgerError", "NotFound", "Refused", "Unavailable"]
