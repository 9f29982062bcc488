"""Calls to Slack's Web API. Each is tried once, because the queues in PostgreSQL do the retrying."""

import json
import re
from datetime import timedelta
from typing import Any

from activities.http_call import NoUsableAnswer, Reply, call, new_client
from ledger.domain.common.errors import Unavailable
from refund_ledger.settings import Settings
from refund_ledger.slack.blocks import Block
from refund_ledger.slack.message import Content

CALL_TIMEOUT = timedelta(seconds=10)
# A dialog opens before its click is acknowledged, and Slack waits three seconds for that.
DIALOG_TIMEOUT = timedelta(seconds=2)
LONGEST_WAIT = timedelta(minutes=10)


class SlackFailed(Unavailable):
    """`retry_after` is how long Slack has asked to be left alone."""

    def __init__(self, code: str, retry_after: timedelta = timedelta(0)) -> None:
        super().__init__(f"A call to Slack failed: {code}.")
        self.code = code
        self.retry_after = retry_after


class SlackApi:
    def __init__(self, settings: Settings) -> None:
        assert settings.slack_bot_token
        self._token = settings.slack_bot_token.get_secret_value()
        self._base = settings.slack_api_base.rstrip("/")
        self._http = new_client()
        self._first_retry = settings.timing.first_retry

    def post(self, channel: str, content: Content, thread: str | None = None) -> tuple[str, str]:
        """Returns the channel and the timestamp by which Slack knows the message."""
        reply = {"thread_ts": thread, "reply_broadcast": True} if thread else {}
        quiet = {"mrkdwn": False, "unfurl_links": False, "unfurl_media": False}
        answer = self._call("chat.postMessage", channel=channel, **content._asdict(), **quiet, **reply)
        return answer["channel"], answer["ts"]

    def update(self, channel: str, ts: str, content: Content) -> None:
        self._call("chat.update", channel=channel, ts=ts, parse="none", **content._asdict())

    def open_dialog(self, trigger_id: str, view: Block) -> None:
        self._call("views.open", DIALOG_TIMEOUT, trigger_id=trigger_id, view=view)

    def wait_after(self, attempts: int) -> timedelta:
        return min(self._first_retry * (1 << min(attempts - 1, 20)), LONGEST_WAIT)

    def _call(self, method: str, timeout: timedelta = CALL_TIMEOUT, /, **arguments: Any) -> Any:
        """Not by the SDK's client, which times each read and not the whole call."""
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": "application/json;charset=utf-8"}
        url, body = f"{self._base}/{method}", json.dumps(arguments)
        try:
            reply = call(self._http, "POST", url, timeout, content=body, headers=headers)
        except NoUsableAnswer as error:
            raise SlackFailed(error.code) from None
        answer = _answer(reply)
        if reply.status != 200 or not answer.get("ok"):
            raise _failure(reply, str(answer.get("error")))
        return answer


def _answer(reply: Reply) -> dict[str, Any]:
    try:
        answer = reply.json()
    except NoUsableAnswer:
        return {}
    return answer if isinstance(answer, dict) else {}


def _failure(reply: Reply, code: str) -> SlackFailed:
    """Only Slack's code is kept, because the rest of an answer can quote the message."""
    if reply.status == 429:
        seconds = reply.headers.get("Retry-After", "")
        wait = timedelta(seconds=int(seconds) if re.fullmatch("[0-9]{1,5}", seconds) else 60)
        return SlackFailed("ratelimited", wait)
    return SlackFailed(code if re.fullmatch("[a-z_]{1,60}", code) else f"HTTP {reply.status}")
