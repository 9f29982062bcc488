"""The public import path of what an agent sends."""

from ledger.domain.requests.proposal import Confirmation, Evidence, Inquiry, Proposal
from ledger.domain.requests.request import Assessment

__all__ = ["Assessment", "Confirmation", "Evidence", "Inquiry", "Proposal"]
