"""One request by one signed-in person."""

import hashlib
import hmac
import json
import secrets
from dataclasses import dataclass
from typing import Annotated, Any, Literal
from urllib.parse import parse_qsl, urlencode

from fastapi import Depends, HTTPException, Request, Response

from ledger.autonomy import audits, second_looks
from ledger.domain.common.errors import Unavailable
from ledger.domain.requests.commands import Command
from ledger.domain.streams.administration import Signer
from ledger.services import Ledger
from ledger.store.queries.queues import Depth
from ledger.tokens import SigningKey
from refund_ledger.autonomy.shop_words import describe_suspension
from refund_ledger.runtime.waker import Waker
from refund_ledger.settings import Settings
from refund_ledger.web.console import form_answers
from refund_ledger.web.console.rendering import AUDITS, QUEUE_TITLES, SECOND_LOOKS, render
from refund_ledger.web.requests import bounded_body

MAX_FIELDS = 10_000


class NotSignedIn(Exception):
    pass


@dataclass(frozen=True)
class Console:
    ledger: Ledger
    settings: Settings
    key: SigningKey
    waker: Waker


@dataclass(frozen=True)
class Visit:
    """`form` holds the fields that were filled in, for a POST."""

    request: Request
    console: Console
    person: Signer
    form: dict[str, str]

    @property
    def ledger(self) -> Ledger:
        return self.console.ledger

    def page(self, template: str, status: int = 200, **values: Any) -> Response:
        session = self.request.session
        # A page that follows something in one tab must not take the notice that another tab is about to show.
        is_refresh = "x-console-refresh" in self.request.headers
        admin = self.ledger.admin.state()
        usual = {
            "person": self.person,
            "form": self.form,
            "place": self.place,
            "csrf": session["csrf"],
            # Makes a form that is sent twice one command.
            "nonce": secrets.token_urlsafe(12),
            "notice": None if is_refresh else session.pop("notice", None),
            "photo_origins": self.console.settings.photo_origins,
            "depths": self._depths(),
            "paused": admin.paused,
            "suspension": describe_suspension(admin),
            "unreadable": self.ledger.store.unreadable_streams(),
            "now": self.ledger.store.clock(),
        }
        return render(self.request, template, status, **usual | values)

    def _depths(self) -> dict[str, Depth]:
        store = self.ledger.store
        judging = {AUDITS: audits.backlog(store), SECOND_LOOKS: second_looks.backlog(store, self.person)}
        return self.ledger.queues.depths() | judging

    @property
    def place(self) -> dict[str, str]:
        """The queue being worked through, and its filters. It is in the address, so each tab has its own."""
        query = self.request.query_params
        place = {name: query[name] for name in ("queue", "reason", "claimed") if query.get(name)}
        return place if place.get("queue") in QUEUE_TITLES else {}

    @property
    def token_id(self) -> str:
        """The same form from the same person is the same token, so a double click is one decision."""
        fields = {name: value for name, value in self.form.items() if name != form_answers.ASK}
        return hashlib.sha256(json.dumps([self.person.name, fields]).encode()).hexdigest()[:32]

    def sign(self, command: Command) -> str:
        return self.console.key.sign_for(self.person.name, command, self.token_id)

    @property
    def must_ask(self) -> bool:
        return form_answers.ASK in self.form

    def confirm(self, question: str, button: str, aside: str = "") -> None:
        """Returns only if the person has said yes to this very question. The handler then runs again.

        An `aside` is shown too, and may change in between.
        """
        given, digest = self.form.get(form_answers.ASK), hashlib.sha256(question.encode()).hexdigest()
        if self.must_ask and given != digest:
            news = "This has changed since you were asked.\n" * (given != form_answers.UNASKED)
            yes = self.form | {form_answers.ASK: digest}
            raise form_answers.Unconfirmed(f"{news}{question}{aside}", button, yes)

    def go(self, path: str, tone: Literal["good", "bad"], message: str) -> Response:
        self.request.session["notice"] = [tone, message[:500]]
        return form_answers.done(self.request, self.address(path))

    def address(self, path: str) -> str:
        query = ("&" if "?" in path else "?") + urlencode(self.place) if self.place else ""
        return f"/console{path}{query}"


async def _form(request: Request) -> dict[str, str]:
    if request.method != "POST":
        return {}
    try:
        fields = parse_qsl((await bounded_body(request)).decode(), max_num_fields=MAX_FIELDS)
    except ValueError:
        raise HTTPException(400, "That form is malformed.") from None
    return {name: value.strip() for name, value in fields if value.strip()}


def _visit(request: Request, form: Annotated[dict[str, str], Depends(_form)]) -> Visit:
    console: Console = request.app.state.console
    person = console.ledger.sign_ins.person(request.session.get("secret", ""))
    if person is None:
        raise NotSignedIn
    # The ledger refuses what a revoked console signs, but resuming and starting a refund are not signed.
    signer = console.ledger.admin.state().signers.get(console.key.name)
    if signer is None or signer.revoked or signer.public_key != console.key.public_key:
        raise Unavailable("The console's key is revoked. Run `refund-ledger console init`, and restart.")
    if request.method == "POST" and not hmac.compare_digest(
        form.get("csrf", "").encode(), request.session["csrf"].encode()
    ):
        raise HTTPException(403, "That form did not come from this sign-in. Copy what you typed, and reload.")
    return Visit(request, console, person, form)


Visiting = Annotated[Visit, Depends(_visit)]
