"""Setting the ledger up, and steering it. The authority for all of this is access to the database."""

import re
import secrets
from collections.abc import Callable, Sequence
from datetime import datetime

from ledger.domain.common.errors import BadInput
from ledger.domain.order_stream.events import Event
from ledger.domain.policy.policy_file import default_policy_text, parse_policy
from ledger.domain.streams import administration as rules
from ledger.domain.streams.administration import Administration, Role
from ledger.store.connection import connect
from ledger.store.migrate import migrate
from ledger.store.queries import queues
from ledger.store.store import Store, utc_now
from ledger.store.transaction import Transaction
from ledger.tokens import load_public_key


def set_up(url: str) -> list[str]:
    """Migrates the database and, the first time, opens a ledger in it. Returns the migrations applied."""
    with connect(url) as connection, connection.transaction():
        applied = migrate(connection)
        transaction = Transaction(connection, utc_now, frozenset(), {})
        if transaction.administration() is None:
            now, source = utc_now(), default_policy_text()
            opened = rules.LedgerOpened(at=now, ledger_id=f"ledger_{secrets.token_hex(12)}")
            policy = rules.PolicyPublished(
                at=now, policy_version=0, policy=parse_policy(source), source=source
            )
            transaction.save_administration([opened, policy])
    return applied


def check_name(name: str) -> str:
    # A name is also a key file's name.
    if not re.fullmatch(r"\w[\w.@+ -]{0,99}", name):
        raise BadInput(f"name: {name[:100]!r} should be up to 100 letters, digits, spaces and . @ + - _")
    return name


class Administrator:
    def __init__(self, store: Store) -> None:
        self._store = store

    def state(self) -> Administration:
        with self._store.read() as transaction:
            return transaction.context.admin

    def publish(self, source: str, by: str | None = None, replacing: int | None = None) -> int:
        """Returns the version that is now in force. `by` must be an admin, and `replacing` still in force."""
        policy = parse_policy(source)
        after = self.change(lambda state, now: rules.publish(state, policy, source, now, by, replacing))
        return after.policy_version

    def register(self, name: str, role: Role, public_key: str) -> None:
        check_name(name)
        load_public_key(public_key)
        self.change(lambda state, now: rules.register(state, name, role, public_key, now))

    def revoke(self, name: str) -> None:
        self.change(lambda state, now: rules.revoke(state, name, now))
        with self._store.connection() as connection:
            queues.drop_claims_of(connection, name)

    def pause(self, by: str | None = None) -> None:
        self.change(lambda state, now: rules.pause(state, now, by))

    def resume(self, by: str | None = None) -> None:
        self.change(lambda state, now: rules.resume(state, now, by))

    def begin_recovery(self) -> None:
        self.change(lambda _, now: [rules.PayoutsPaused(at=now, recovering=True)])

    def finish_recovery(self, unread: Sequence[str]) -> None:
        self.change(lambda _, now: [rules.RecoveryFinished(at=now, unread=tuple(unread))])

    def change(self, rule: Callable[[Administration, datetime], Sequence[Event]]) -> Administration:
        def work(transaction: Transaction) -> Administration:
            transaction.lock_administration()
            state = transaction.context.admin
            events = rule(state, transaction.context.now)
            transaction.save_administration(events)
            for event in events:
                state = rules.evolve(state, event)
            return state

        return self._store.write(work)
