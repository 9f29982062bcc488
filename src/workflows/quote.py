"""What a refund would be, with nothing held."""

from typing import Any

from temporalio import workflow
from temporalio.common import RawValue

from workflows.calls import ask_ledger, one_raw_argument

with workflow.unsafe.imports_passed_through():
    from activities import messages


@workflow.defn(name=messages.QUOTE_WORKFLOW)
class QuoteWorkflow:
    @workflow.run
    @one_raw_argument
    async def run(self, inquiry: RawValue) -> dict[str, Any]:
        return await ask_ledger(messages.QUOTE, dict[str, Any], inquiry)
