"""What Temporal shows of a refund's workflow: search attributes, a memo and the current details.

Search attributes bypass the payload codec, and none of these can be erased, so none names the customer.
Every command here follows from fields that a `Step` of an earlier release lacks, so its histories replay.
"""

from temporalio import workflow
from temporalio.common import SearchAttributeKey

with workflow.unsafe.imports_passed_through():
    from activities import messages
    from activities.messages import Step

# Temporal refuses a value of over 2 KB, and one character can take 12 bytes of JSON.
_LONGEST_VALUE = 160
_IN_WORDS = {
    "review": "a reviewer",
    "goods": "the returned goods",
    "payout": "a person to pay it",
    "stuck": "a person to resolve a stuck payment",
    "resume": "payouts to be resumed",
    "provider": "the payment provider",
}


class Labels:
    def __init__(self) -> None:
        self.says_it_waits = False
        self._is_first_step = True
        self._has_memo = False

    def update(self, step: Step) -> None:
        """Call it straight after the local activity that returned `step`.

        Temporal fails a task that sets an attribute which has since been removed. The activity's result is
        then dropped with that task, and the retry asks afresh. An older answer would fail it for ever.
        """
        if step.refund_id is None:
            return
        # A refund that is paid at once never waits, and so costs one event at most.
        waiting_for = "" if step.pay and self._is_first_step else step.waiting_for
        self._is_first_step = False
        order_id = step.verdict["order_id"]
        if waiting_for and not self._has_memo:
            workflow.upsert_memo({"refund_id": step.refund_id, "order_id": order_id})
            self._has_memo = True
        if step.is_searchable:
            _set_attributes(
                {
                    messages.REFUND_ID: step.refund_id,
                    messages.ORDER_ID: order_id[:_LONGEST_VALUE],
                    messages.WAITING_FOR: waiting_for or None,
                }
            )
        self.says_it_waits = step.is_searchable and bool(waiting_for)


def show(step: Step) -> None:
    """The details are Markdown, so they hold none of the shop's text. They add nothing to the history."""
    what_next = f" {waiting(step)}." if step.waiting_for else ""
    workflow.set_current_details(f"The refund is `{step.verdict['status']}`.{what_next}")


def waiting(step: Step) -> str:
    return f"Waiting for {_IN_WORDS.get(step.waiting_for, 'the ledger')}"


def _set_attributes(wanted: dict[str, str | None]) -> None:
    # A run that continues another starts with that one's attributes.
    present = {key.name: value for key, value in workflow.info().typed_search_attributes}
    updates = []
    for name, value in wanted.items():
        if present.get(name) != value:
            key = SearchAttributeKey.for_keyword(name)
            updates.append(key.value_set(value) if value else key.value_unset())
    if updates:
        workflow.upsert_search_attributes(updates)
