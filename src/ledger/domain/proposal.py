"""The public path of `Evidence`, which a host puts in a session."""

from ledger.domain.requests.proposal import Evidence

__all__ = ["Evidence"]
