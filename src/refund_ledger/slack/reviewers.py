"""Who a member of the workspace is to the ledger, and the key that signs for them."""

import hmac
import json
import re

from ledger.domain.common.errors import BadInput, NotFound, Refused
from ledger.domain.streams.administration import Administration, Signer
from ledger.services import Ledger
from ledger.store.slack import enrolments
from ledger.store.slack.enrolments import Enrolment
from refund_ledger.keys import key_path, load_key
from refund_ledger.presentation.decisions import SLACK
from refund_ledger.settings import Settings

MEMBER_ID = r"[UW][A-Z0-9]{2,30}"


class Reviewers:
    def __init__(self, ledger: Ledger, settings: Settings) -> None:
        if settings.slack_workspace is None:
            raise BadInput("Set REFUND_LEDGER_SLACK_WORKSPACE.")
        path = settings.slack_key or key_path(settings.folder, ledger.admin.state().ledger_id, SLACK)
        if not path.exists():
            raise BadInput(f"{path}: Slack's key is not there. `refund-ledger slack init` makes it.")
        self.key = load_key(path)
        if self.key.name != SLACK:
            raise BadInput(
                f"{path}: this is {self.key.name}'s key. `refund-ledger slack init` makes Slack's."
            )
        self.workspace = settings.slack_workspace
        self._ledger = ledger

    def enrol(self, name: str, member: str) -> None:
        if not re.fullmatch(MEMBER_ID, member):
            raise BadInput(f"{member[:40]!r} is not a member ID. Copy it from their profile: U012AB3CD.")
        admin = self._ledger.admin.state()
        self._require_a_current_key(admin)
        person = admin.signers.get(name)
        if person is None or person.revoked or not person.is_person:
            raise NotFound(f"{name[:100]!r} is not a reviewer here. `reviewers add` makes one.")
        with self._ledger.store.connection() as connection:
            earlier = enrolments.find(connection, self.workspace, member)
            if earlier and earlier.name != name and self.person_in(earlier, admin):
                raise Refused("member_taken", f"{member} is enrolled as {earlier.name}. Remove that first.")
            enrolments.put(connection, Enrolment(self.workspace, member, name, self._seal(member, person)))

    def person(self, member: str) -> Signer:
        admin = self._ledger.admin.state()
        self._require_a_current_key(admin)
        with self._ledger.store.connection() as connection:
            enrolment = enrolments.find(connection, self.workspace, member)
        if enrolment and (person := self.person_in(enrolment, admin)):
            return person
        raise Refused("not_enrolled", f"You are not enrolled as a reviewer. Your member ID is {member}.")

    def person_in(self, enrolment: Enrolment, admin: Administration) -> Signer | None:
        """None if the enrolment has ended, or was not made with Slack's key."""
        person = admin.signers.get(enrolment.name)
        if person is None or person.revoked:
            return None
        is_ours = hmac.compare_digest(enrolment.seal.encode(), self._seal(enrolment.member, person).encode())
        return person if is_ours else None

    def secret_for(self, use: str) -> bytes:
        return hmac.digest(self.key.private_key.encode(), use.encode(), "sha256")

    def _seal(self, member: str, person: Signer) -> str:
        """It covers the person's key, so adding a revoked name again does not revive its enrolment."""
        facts = json.dumps([self.workspace, member, person.name, person.public_key])
        return hmac.digest(self.secret_for("enrolment"), facts.encode(), "sha256").hex()

    def _require_a_current_key(self, admin: Administration) -> None:
        signer = admin.signers.get(SLACK)
        if signer is None or signer.revoked or signer.public_key != self.key.public_key:
            raise Refused("slack_revoked", "Slack's key is revoked, so nothing can be decided in Slack.")
