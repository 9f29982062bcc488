"""The public import path of what an agent sends."""

from ledger.domain.requests.proposal import Assessment, Confirmation, Evidence, Inquiry, Proposal

__all__ = ["Assessment", "Confirmation", "Evidence", "Inquiry", "Proposal"]
