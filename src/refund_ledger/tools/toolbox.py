"""Runs a tool for a session: caps first, then the tool, and every failure as data that a model can act on."""

import asyncio
import logging
from collections.abc import Awaitable, Callable

from ledger.domain.common.errors import Refused, Unavailable
from ledger.domain.order_stream.refund import Refund
from ledger.services import Ledger
from ledger.store.conversations import Step
from ledger.tokens import Session
from refund_ledger.tools.call import Call
from refund_ledger.tools.catalogue import TOOLS
from refund_ledger.tools.results import Failure, Result

log = logging.getLogger(__name__)


class Toolbox:
    """Tools decide in the ledger and then `wake` the workflow, so no session enters Temporal's history."""

    def __init__(self, ledger: Ledger, wake: Callable[[Refund], Awaitable[None]]) -> None:
        self._ledger = ledger
        self._guardrails = ledger.guardrails
        self._wake = wake

    async def call(self, session: Session, name: str, arguments: object) -> Result:
        call = Call(self._ledger, session)
        try:
            result = await asyncio.to_thread(self._guarded, call, name, arguments)
        except Exception as error:
            if not isinstance(error, Unavailable):
                log.exception("Tool %r failed.", name[:50])
            result = Failure.of("unavailable", call.wording.say("unavailable"))
        if call.opened:
            await self._wake(call.opened.refund)
        return result

    def _guarded(self, call: Call, name: str, arguments: object) -> Result:
        call.read_policy()
        is_look_up = name in TOOLS and TOOLS[name].read_only
        admit = self._guardrails.admit_look_up if is_look_up else self._guardrails.admit
        try:
            admit(call.session)
        except Refused as refusal:
            return self._past_a_cap(call, name, arguments, refusal)
        result = call.run(name, arguments)
        step = Step(
            tool=name if name in TOOLS else "unknown",
            outcome=result.outcome,
            order_id=call.order_id,
            sums=tuple(result.sums()),
            refund_ids=tuple(refund.refund_id for refund in result.refunds_named()),
        )
        # In shadow mode no call makes a refund, and that is no reason to hand over.
        failed = isinstance(result, Failure) and result.error != "shadow_mode"
        if is_look_up:
            self._guardrails.record_look_up(call.session, step, failed)
            return result
        case_id = self._guardrails.record_step(call.session, step, failed) or call.case_id
        return result.handed_off(case_id, call.wording) if case_id else result

    def _past_a_cap(self, call: Call, name: str, arguments: object, refusal: Refused) -> Result:
        """A customer can always reach a person."""
        if name == "escalate":
            return call.escalate_past_a_cap(arguments, refusal.code)
        failure = Failure.of(refusal.code, refusal.message)
        if refusal.code == "too_many_calls":
            return failure.handed_off(self._guardrails.hand_off(call.session, refusal.code), call.wording)
        return failure
