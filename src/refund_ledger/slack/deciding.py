"""Carrying out stored clicks. Each step can be repeated, so a crash anywhere loses and doubles nothing."""

import asyncio

from temporalio.service import RPCError

from activities.waking import wake
from ledger.domain.common.errors import InvariantBroken, Refused, Unavailable
from ledger.services import Ledger
from ledger.services.refund_view import RefundView
from ledger.store.slack import clicks
from ledger.store.slack.clicks import Click, Step
from refund_ledger.presentation import decisions
from refund_ledger.runtime.waker import WAKE_SECONDS, Waker
from refund_ledger.slack import blocks
from refund_ledger.slack.api import SlackApi, SlackFailed
from refund_ledger.slack.dialogs import LOOK_AGAIN
from refund_ledger.slack.message import Content
from refund_ledger.slack.reviewers import Reviewers


class Clicks:
    """Each `_next` method returns whether it found a click. Deciding needs neither Slack nor Temporal."""

    def __init__(
        self, ledger: Ledger, reviewers: Reviewers, api: SlackApi, waker: Waker, web_url: str
    ) -> None:
        self._ledger = ledger
        self._reviewers = reviewers
        self._api = api
        self._waker = waker
        self._web_url = web_url

    def decide_next(self) -> bool:
        if (click := self._take("decide")) is None:
            return False
        view, name = self._ledger.refunds.get(click.refund_id), None
        try:
            # After a crash, the ledger may have judged it already. That stands, whoever has left since.
            if (outcome := view.refund.outcomes.get(click.click_id)) is None:
                name = self._reviewers.person(click.member).name
                outcome, view = self._ledger.refunds.present(click.refund_id, click.token)
            if outcome.refusal:
                raise Refused(outcome.refusal, outcome.message)
        except Refused as refusal:
            self._refuse(click, view, name, refusal)
        except InvariantBroken as error:
            self._refuse(click, view, name, Refused("invariant_broken", str(error)))
        else:
            if name:
                self._ledger.queues.release(click.refund_id, name)
            self._move_on(click, "wake")
        return True

    async def wake_next(self) -> bool:
        """It is tried until it works, so that the payment need not wait for the sweeper."""
        if (click := await asyncio.to_thread(self._take, "wake")) is None:
            return False
        refund = (await asyncio.to_thread(self._ledger.refunds.get, click.refund_id)).refund
        try:
            async with asyncio.timeout(WAKE_SECONDS):
                await wake(await self._waker.client(), refund.refund_id, refund.workflow_id, refund.is_open)
        except (Unavailable, RPCError, TimeoutError):
            await asyncio.to_thread(self._postpone, click)
            raise Unavailable(f"Refund {refund.refund_id} is decided, and waits for Temporal.") from None
        await asyncio.to_thread(self._move_on, click, "done")
        return True

    def tell_next(self) -> bool:
        """By direct message, which is still there if the person has closed Slack."""
        if (click := self._take("tell")) is None:
            return False
        order_id = self._ledger.refunds.get(click.refund_id).state.order.order_id
        content = [
            blocks.section(f"Your decision on order {order_id}:", click.refusal),
            blocks.console_link(self._web_url, click.refund_id),
        ]
        try:
            self._api.post(click.member, Content("Your decision on a refund was not accepted.", content))
        except SlackFailed:
            self._postpone(click)
            raise
        self._move_on(click, "done")
        return True

    def _refuse(self, click: Click, view: RefundView, name: str | None, refusal: Refused) -> None:
        self._move_on(
            click, "tell", decisions.explained(self._ledger, view, name, refusal, LOOK_AGAIN).message
        )

    def _take(self, step: Step) -> Click | None:
        with self._ledger.store.connection() as connection:
            return clicks.take(connection, step)

    def _move_on(self, click: Click, step: Step, refusal: str | None = None) -> None:
        with self._ledger.store.connection() as connection:
            clicks.move_on(connection, click, step, refusal)

    def _postpone(self, click: Click) -> None:
        with self._ledger.store.connection() as connection:
            clicks.postpone(connection, click, self._api.wait_after(click.attempts))
