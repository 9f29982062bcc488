"""The public import path of what a reviewer signs."""

from ledger.domain.requests.commands import Command

__all__ = ["Command"]
