"""Keeps the channel in step with the ledger."""

import hashlib
import json

from ledger.services import Ledger
from ledger.store.slack import messages
from ledger.store.slack.messages import QUEUES, Message
from refund_ledger.slack.api import SlackApi, SlackFailed
from refund_ledger.slack.message import announcement, in_full

_GONE = ("message_not_found", "channel_not_found", "is_archived")


class Channel:
    def __init__(self, ledger: Ledger, api: SlackApi, channel: str, web_url: str) -> None:
        self._ledger = ledger
        self._store = ledger.store
        self._api = api
        self._channel = channel
        self._web_url = web_url

    def find_changes(self) -> None:
        with self._store.connection() as connection:
            messages.add_waiting(connection)
            messages.mark_outdated(connection, settled=False)

    def find_late_changes(self) -> None:
        """Settled refunds are many and seldom change, so they are looked at less often."""
        with self._store.connection() as connection:
            messages.mark_outdated(connection, settled=True)

    def show_next(self) -> bool:
        """Returns whether there was a message to show."""
        with self._store.connection() as connection:
            message = messages.take(connection)
        if message is None:
            return False
        try:
            self._show(message)
        except SlackFailed as failure:
            with self._store.connection() as connection:
                if message.ts and failure.code in _GONE:
                    messages.forget(connection, message)
                else:
                    wait = max(failure.retry_after, self._api.wait_after(message.attempts))
                    messages.postpone(connection, message, wait)
            raise
        return True

    def _show(self, message: Message) -> None:
        view = self._ledger.refunds.get(message.refund_id)
        refund, channel, ts = view.refund, message.channel, message.ts
        if channel is None or ts is None:
            if refund.queue not in QUEUES:  # It was dealt with before it could be posted.
                with self._store.connection() as connection:
                    messages.forget(connection, message)
                return
            # Slack cannot be asked to post only once. So a short line is posted, and filled in when it is
            # known to be saved here: no copy that we cannot reach has buttons or a customer's words.
            channel, ts = self._api.post(self._channel, announcement(view, self._web_url))
            with self._store.connection() as connection:
                messages.posted(connection, message.refund_id, channel, ts, refund.queue)
        content = in_full(self._ledger, view, self._web_url)
        digest = hashlib.sha256(json.dumps([message.refund_id, content]).encode()).hexdigest()
        # After a failed attempt, nobody knows what Slack shows.
        if digest != message.digest or message.attempts > 1:
            self._api.update(channel, ts, content)
        if message.ts and refund.queue in QUEUES and refund.queue != message.queue:
            # An edit notifies nobody, and the message may be days up the channel.
            self._api.post(channel, announcement(view, self._web_url, again=True), thread=ts)
        with self._store.connection() as connection:
            is_settled = not refund.is_open and refund.queue is None
            messages.shown(connection, message, refund.queue, digest, is_settled)
