"""What an order's refund records prove: which are copies of a provider's refund, and which are unsure."""

from ledger.domain.orders.order_format import OrderRecord, ReportedRefund
from refund_ledger.shops import mapping
from refund_ledger.shops.fields import Fields

from .marks import Mark
from .routing import order_meta


def with_proofs(order: Fields, record: OrderRecord) -> OrderRecord:
    """`order` has whole refunds, oldest first. The ledger links an entry only if the amounts agree too."""
    rows = {row.text("id"): row for row in order.each("refunds")}
    theirs = [row for row in rows.values() if not Mark.found_in(row.text("reason"))]
    # PayPal's plugin lists ids on the order, and nothing says which record each belongs to.
    originals = _from_stripe(order, theirs)

    def proved(entry: ReportedRefund) -> ReportedRefund:
        row = rows.get(entry.reference)
        mark = Mark.found_in(row.text("reason")) if row else None
        if row and mark and not mark.paid_as and not row.flag("refunded_payment"):
            # The gateway has not answered, or PHP died while it waited.
            return entry.model_copy(update={"status": "unconfirmed"})
        original = mark.paid_as if mark else originals.get(entry.reference)
        return entry.model_copy(update={"provider_reference": entry.provider_reference or original})

    return record.model_copy(update={"refunds": tuple(map(proved, record.refunds or ()))})


def _from_stripe(order: Fields, rows: list[Fields]) -> dict[str, str]:
    """The plugin keeps on the order the id of the last refund that it made or copied."""
    latest = mapping.stripe_refund_id(str(order_meta(order, "_stripe_refund_id")))
    its_own = [
        row
        for row in rows
        if row.flag("refunded_payment") or ("stripe" in row.word("reason") and not row.each("line_items"))
    ]
    if not latest or not its_own:
        return {}
    last = its_own[-1]
    # Staff may name Stripe in a reason too, so only the plugin's own words count.
    is_proved = last.flag("refunded_payment") or last.word("reason") == "refunded via stripe dashboard"
    return {last.text("id"): latest} if is_proved else {}
