"""Where Slack sends clicks. Nothing is read from a request until its signature is known to be good."""

import logging
import re
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Request, Response
from pydantic import AliasPath, BaseModel, Field, Json, ValidationError
from slack_bolt import Ack, App, BoltRequest, BoltResponse
from slack_bolt.authorization import AuthorizeResult
from slack_sdk.signature import SignatureVerifier
from starlette.concurrency import run_in_threadpool

from ledger.domain.common.errors import Unavailable
from refund_ledger.slack.api import SlackApi
from refund_ledger.slack.dialogs import DIALOG, Dialogs
from refund_ledger.slack.message import APPROVE, APPROVE_LESS, REJECT, Shown
from refund_ledger.slack.reviewers import MEMBER_ID
from refund_ledger.web.requests import bounded_body

log = logging.getLogger(__name__)

PATH = "/slack/interactions"
# A click carries the whole of its message, encoded twice.
MAX_BYTES = 500_000


class _Sender(BaseModel):
    """In a channel that is shared with another company, a member's workspace is not the channel's."""

    workspace: str = Field(validation_alias=AliasPath("team", "id"))
    members_workspace: str | None = Field(None, validation_alias=AliasPath("user", "team_id"))
    member: Annotated[str, Field(pattern=f"^{MEMBER_ID}$")] = Field(validation_alias=AliasPath("user", "id"))


class _Press(_Sender):
    trigger_id: str
    button: str = Field(validation_alias=AliasPath("actions", 0, "action_id"))
    shown: Json[Shown] = Field(validation_alias=AliasPath("actions", 0, "value"))


class _Submission(_Sender):
    sealed: str = Field(validation_alias=AliasPath("view", "private_metadata"))
    amount: str | None = Field(
        None, validation_alias=AliasPath("view", "state", "values", "amount", "amount", "value")
    )
    note: str | None = Field(
        None, validation_alias=AliasPath("view", "state", "values", "note", "note", "value")
    )


def router(dialogs: Dialogs, api: SlackApi, workspace: str, signing_secret: str) -> APIRouter:
    routes, verifier, bolt = APIRouter(), SignatureVerifier(signing_secret), _bolt(dialogs, api, workspace)

    @routes.post(PATH, include_in_schema=False)
    async def interact(request: Request) -> Response:
        body = await bounded_body(request, MAX_BYTES)
        # Bolt makes the same check, but only after it has parsed the body, and it logs a body that fails.
        if not verifier.is_valid_request(body, request.headers):
            raise HTTPException(401, "The signature is wrong, or more than five minutes old.")
        try:
            # No headers: they are not signed, and Bolt skips its listeners for one of them.
            received = BoltRequest(body=body.decode())
            sender = _Sender.model_validate(received.body)
        except (ValueError, TypeError, AttributeError, LookupError, RecursionError):
            raise HTTPException(400, "That is not an interaction.") from None
        if {sender.workspace, sender.members_workspace or sender.workspace} != {workspace}:
            raise HTTPException(403, "That is from another workspace.")
        answer = await run_in_threadpool(bolt.dispatch, received)
        return Response(answer.body, answer.status, answer.first_headers())

    return routes


def _bolt(dialogs: Dialogs, api: SlackApi, workspace: str) -> App:
    bolt = App(
        name="refund-ledger",
        # By default Bolt answers while the listener still runs, and a crash would then lose the click.
        process_before_response=True,
        request_verification_enabled=False,
        # Given a token, Bolt would call Slack before it starts, and an outage would stop the web app.
        authorize=lambda: AuthorizeResult(enterprise_id=None, team_id=workspace),
    )

    @bolt.block_action(re.compile(f"^({APPROVE}|{APPROVE_LESS}|{REJECT})$"))
    def pressed(ack: Ack, body: dict[str, Any]) -> None:
        press = _Press.model_validate(body)
        api.open_dialog(press.trigger_id, dialogs.for_button(press.member, press.button, press.shown))
        ack()

    @bolt.view_submission(DIALOG)
    def submitted(ack: Ack, body: dict[str, Any]) -> None:
        sent = _Submission.model_validate(body)
        ack(
            **dialogs.submit(sent.member, sent.sealed, {"amount": sent.amount or "", "note": sent.note or ""})
        )

    @bolt.error
    def failed(error: Exception) -> BoltResponse:
        """Slack shows the person that their click did not go through."""
        if isinstance(error, ValidationError):
            return BoltResponse(status=400)
        log.error("A click in Slack was not taken.", exc_info=error)
        return BoltResponse(status=503 if isinstance(error, Unavailable) else 500)

    return bolt
