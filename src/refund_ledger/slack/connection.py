"""Puts Slack together from the settings: a route for the web app, and its background loops."""

import asyncio
from collections.abc import Callable
from datetime import timedelta

from ledger.services import Ledger
from refund_ledger.runtime.background_loops import POLL, Chore
from refund_ledger.runtime.waker import Waker
from refund_ledger.settings import Settings
from refund_ledger.slack import endpoint
from refund_ledger.slack.api import SlackApi, SlackFailed
from refund_ledger.slack.channel import Channel
from refund_ledger.slack.deciding import Clicks
from refund_ledger.slack.dialogs import Dialogs
from refund_ledger.slack.reviewers import Reviewers

LOOK_EVERY = timedelta(seconds=1)
LOOK_AT_SETTLED_EVERY = timedelta(minutes=1)


class Slack:
    def __init__(self, ledger: Ledger, settings: Settings, waker: Waker) -> None:
        assert settings.slack_signing_secret and settings.slack_channel
        reviewers, api = Reviewers(ledger, settings), SlackApi(settings)
        secret = settings.slack_signing_secret.get_secret_value()
        self.router = endpoint.router(Dialogs(ledger, reviewers), api, reviewers.workspace, secret)
        self.channel = Channel(ledger, api, settings.slack_channel, settings.web_url)
        self.clicks = Clicks(ledger, reviewers, api, waker, settings.web_url)

    @property
    def chores(self) -> list[Chore]:
        """Each has a loop of its own, so that a slow Slack holds up no decision."""
        return [
            _chore(self.clicks.decide_next, POLL),
            Chore(self.clicks.wake_next, POLL),
            _chore(self.clicks.tell_next, POLL),
            _chore(self.channel.find_changes, LOOK_EVERY),
            _chore(self.channel.show_next, POLL),
            _chore(self.channel.find_late_changes, LOOK_AT_SETTLED_EVERY),
        ]


def _chore(work: Callable[[], bool | None], rest: timedelta) -> Chore:
    async def once() -> bool:
        try:
            return bool(await asyncio.to_thread(work))
        except SlackFailed as failure:
            # A rate limit is on the whole app, so the next message must wait too.
            await asyncio.sleep(failure.retry_after.total_seconds())
            raise

    return Chore(once, rest)
