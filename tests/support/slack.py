"""Slack on loopback: the Web API that the SDK calls, and the signed requests that Slack would send."""

import hashlib
import hmac
import itertools
import json
import threading
import time
from urllib.parse import urlencode

from slack_sdk.models.blocks import Block
from slack_sdk.models.views import View

from refund_ledger.runtime.loopback import ConnectionDropped, Reply

TOKEN = "xoxb-stand-in-token"
SECRET = "stand-in-signing-secret"
WORKSPACE, CHANNEL = "T0SHOP", "C0REFUNDS"


class StandIn:
    """`faults` has, for each method, what its next calls meet: a reply, or "lost" once the call has run."""

    def __init__(self):
        self.messages, self.dialogs, self.calls, self.invalid, self.faults = {}, {}, [], [], {}
        self._numbers, self._lock = itertools.count(1), threading.Lock()

    def settings(self, base):
        return {
            "slack_bot_token": TOKEN,
            "slack_signing_secret": SECRET,
            "slack_workspace": WORKSPACE,
            "slack_channel": CHANNEL,
            "slack_api_base": f"{base}/",
        }

    def handle(self, verb, path, headers, body):
        method, sent = path.strip("/"), json.loads(body)
        if headers.get("Authorization") != f"Bearer {TOKEN}":
            return Reply(200, {"ok": False, "error": "invalid_auth"})
        with self._lock:
            self.calls.append((method, sent))
            fault = self.faults[method].pop(0) if self.faults.get(method) else None
            if isinstance(fault, Reply):
                return fault
            try:
                _validate(sent)
            except Exception as error:  # noqa: BLE001 - the fixture fails the test with it
                self.invalid.append(repr(error))
                return Reply(200, {"ok": False, "error": "invalid_blocks"})
            answer = self._run(method, sent)
        if fault == "lost":
            raise ConnectionDropped
        return Reply(200, {"ok": "error" not in answer, **answer})

    def _run(self, method, sent):
        if method == "views.open":
            self.dialogs[sent["trigger_id"]] = sent["view"]
            return {}
        if method == "chat.postMessage":
            ts = f"1800000000.{next(self._numbers):06}"
            self.messages[ts] = sent
            return {"channel": sent["channel"], "ts": ts}
        assert method == "chat.update"
        if sent["ts"] not in self.messages:
            return {"error": "message_not_found"}
        self.messages[sent["ts"]] = self.messages[sent["ts"]] | sent
        return {}

    def sent_to(self, channel=CHANNEL):
        with self._lock:
            return [message for message in self.messages.values() if message["channel"] == channel]


def _validate(sent):
    """By the SDK's own models. They drop what they do not know, so everything must come back."""
    surface = sent.get("view", sent)
    assert 0 < len(surface["blocks"]) <= 50
    for block in surface["blocks"]:
        assert Block.parse(block).to_dict() == block
    if "view" in sent:
        validate_view(surface)


def validate_view(view):
    assert View(**view).to_dict() == view


class Member:
    """Someone who clicks. `http` reaches the web app."""

    def __init__(self, slack, http, member, workspace=WORKSPACE):
        self.slack, self.http = slack, http
        self.sender = {"team": {"id": WORKSPACE}, "user": {"id": member, "team_id": workspace}}

    def send(self, payload, secret=SECRET, age=0):
        body = payload if isinstance(payload, str) else urlencode({"payload": json.dumps(payload)})
        at = str(int(time.time()) - age)
        signature = hmac.new(secret.encode(), f"v0:{at}:{body}".encode(), hashlib.sha256).hexdigest()
        headers = {
            "Content-Type": "application/x-www-form-urlencoded",
            "X-Slack-Request-Timestamp": at,
            "X-Slack-Signature": f"v0={signature}",
        }
        return self.http.post("/slack/interactions", content=body, headers=headers)

    def pressing(self, message, label):
        pressed = buttons(message)[label] | {"block_id": "decision"}
        trigger = f"{self.sender['user']['id']}.{time.monotonic_ns()}"
        return self.sender | {"type": "block_actions", "trigger_id": trigger, "actions": [pressed]}

    def press(self, message, label):
        """Returns the dialog that opens."""
        payload = self.pressing(message, label)
        assert self.send(payload).status_code == 200
        return self.slack.dialogs[payload["trigger_id"]]

    def submission(self, dialog, **typed):
        names = [block["block_id"] for block in dialog["blocks"] if block["type"] == "input"]
        values = {name: {name: {"type": "plain_text_input", "value": typed.get(name)}} for name in names}
        return self.sender | {"type": "view_submission", "view": dialog | {"state": {"values": values}}}

    def submit(self, dialog, **typed):
        """Returns None if the dialog closes, and otherwise the next dialog or the fields' errors."""
        response = self.send(self.submission(dialog, **typed))
        assert response.status_code == 200
        if not response.content:
            return None
        answer = response.json()
        if answer["response_action"] == "errors":
            return answer["errors"]
        validate_view(answer["view"])
        return answer["view"]


def buttons(message):
    rows = (block["elements"] for block in message["blocks"] if block["type"] == "actions")
    return {button["text"]["text"]: button for row in rows for button in row}


def texts(value):
    """Every text object, however deep."""
    if isinstance(value, dict) and value.get("type") in ("plain_text", "mrkdwn"):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from texts(each)


def words(surface):
    return "\n".join(text["text"] for text in texts(surface["blocks"]))
