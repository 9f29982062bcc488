"""Lists PayPal's disputes, and says what each means for the money."""

from collections.abc import Iterator, Mapping
from urllib.parse import parse_qs

from ledger.domain.orders.provider import Dispute, DisputeStatus

from . import replies
from .api import Api, PayPalError

PATH = "/v1/customer/disputes"
PAGE_SIZE = 50
MAX_PAGES = 200


def listed(api: Api, filters: Mapping[str, str]) -> Iterator[replies.Dispute]:
    """In full, since a summary has neither the outcome nor the capture."""
    paging: dict[str, str | int] = {"page_size": PAGE_SIZE}
    for _ in range(MAX_PAGES):
        page = api.get(replies.DisputePage, PATH, {**filters, **paging})
        for summary in page.items:
            dispute = api.get(replies.Dispute, f"{PATH}/{summary.dispute_id}")
            if dispute.dispute_id != summary.dispute_id:
                raise PayPalError("another_id")
            yield dispute
        following = next((link.href for link in page.links if link.rel == "next"), None)
        if following is None:
            return
        # Only the page's token is taken from the link, so our access token goes to no other address.
        [token, *_] = parse_qs(following.partition("?")[2]).get("next_page_token", [""])
        if token in ("", paging.get("next_page_token")):
            raise PayPalError("no_next_page")
        paging["next_page_token"] = token
    raise PayPalError("too_many_disputes")


def in_ledger_terms(dispute: replies.Dispute, reference: str, captured: replies.Money) -> Dispute:
    status, refunded = _status(dispute), dispute.dispute_outcome.amount_refunded
    money = refunded if refunded and refunded.minor else dispute.dispute_amount
    if money is None or money.currency_code != captured.currency_code:
        # We have no exchange rate, so all of the payment is in doubt.
        money, status = captured, "prevented" if status == "lost" else status
    return Dispute(dispute_id=dispute.dispute_id, payment=reference, amount=money.minor, status=status)


def _status(dispute: replies.Dispute) -> DisputeStatus:
    # The ledger pays during an `inquiry`. PayPal's stage of that name is already a demand for the money.
    if dispute.status != "RESOLVED":
        return "open"
    code, refunded = dispute.dispute_outcome.outcome_code, dispute.dispute_outcome.amount_refunded
    if code == "RESOLVED_BUYER_FAVOUR":
        return "lost"
    if code in ("RESOLVED_SELLER_FAVOUR", "CANCELED_BY_BUYER") and not (refunded and refunded.minor):
        return "won"
    # No other outcome says who has the money. This status blocks refunds until a person does.
    return "prevented"
