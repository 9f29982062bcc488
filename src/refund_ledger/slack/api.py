"""Calls to Slack's Web API. Each is tried once, because the queues in PostgreSQL do the retrying."""

import json
import re
from datetime import timedelta
from typing import Any

import httpx2
from slack_sdk import WebClient
from slack_sdk.errors import SlackApiError

from activities.http_call import NoUsableAnswer, call, new_client
from ledger.domain.common.errors import Unavailable
from refund_ledger.settings import Settings
from refund_ledger.slack.blocks import Block
from refund_ledger.slack.message import Content

CALL_SECONDS = 10
# A dialog opens before its click is acknowledged, and Slack waits three seconds for that.
DIALOG_SECONDS = 2
LONGEST_WAIT = timedelta(minutes=10)


class SlackFailed(Unavailable):
    """`retry_after` is how long Slack has asked to be left alone."""

    def __init__(self, code: str, retry_after: timedelta = timedelta(0)) -> None:
        super().__init__(f"A call to Slack failed: {code}.")
        self.code = code
        self.retry_after = retry_after


class _Client(WebClient):
    """The SDK's own transport times each read, and not the whole call. Each method that we use takes JSON."""

    def __init__(self, http: httpx2.Client, token: str, base_url: str, seconds: int) -> None:
        super().__init__(token, base_url, seconds)
        self._http = http

    def _perform_urllib_http_request(self, *, url: str, args: dict[str, dict[str, Any]]) -> dict[str, Any]:
        headers = args["headers"] | {"Content-Type": "application/json;charset=utf-8"}
        allowed, body = timedelta(seconds=self.timeout), json.dumps(args["json"])
        reply = call(self._http, "POST", url, allowed, content=body, headers=headers)
        return {"status": reply.status, "headers": reply.headers, "body": reply.body.decode(errors="replace")}


class SlackApi:
    def __init__(self, settings: Settings) -> None:
        assert settings.slack_bot_token
        self._token = settings.slack_bot_token.get_secret_value()
        self._base = settings.slack_api_base
        self._http = new_client()
        self._first_retry = settings.timing.first_retry

    def post(self, channel: str, content: Content, thread: str | None = None) -> tuple[str, str]:
        """Returns the channel and the timestamp by which Slack knows the message."""
        reply = {"thread_ts": thread, "reply_broadcast": True} if thread else {}
        quiet = {"mrkdwn": False, "unfurl_links": False, "unfurl_media": False}
        answer = self._call("chat_postMessage", channel=channel, **content._asdict(), **quiet, **reply)
        return answer["channel"], answer["ts"]

    def update(self, channel: str, ts: str, content: Content) -> None:
        self._call("chat_update", channel=channel, ts=ts, parse="none", **content._asdict())

    def open_dialog(self, trigger_id: str, view: Block) -> None:
        self._call("views_open", DIALOG_SECONDS, trigger_id=trigger_id, view=view)

    def wait_after(self, attempts: int) -> timedelta:
        return min(self._first_retry * (1 << min(attempts - 1, 20)), LONGEST_WAIT)

    def _call(self, method: str, seconds: int = CALL_SECONDS, /, **arguments: Any) -> Any:
        client = _Client(self._http, self._token, self._base, seconds)
        try:
            return getattr(client, method)(**arguments)
        except SlackApiError as error:
            raise _failure(error.response) from None
        except NoUsableAnswer as error:
            raise SlackFailed(error.code) from None


def _failure(response: Any) -> SlackFailed:
    """Only Slack's code is kept, because the rest of an answer can quote the message."""
    if response.status_code == 429:
        seconds = str(response.headers.get("retry-after", ""))
        wait = timedelta(seconds=int(seconds) if re.fullmatch("[0-9]{1,5}", seconds) else 60)
        return SlackFailed("ratelimited", wait)
    code = str(response.data.get("error")) if isinstance(response.data, dict) else ""
    return SlackFailed(code if re.fullmatch("[a-z_]{1,60}", code) else f"HTTP {response.status_code}")
