import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient

from ledger.store import retention
from refund_ledger.runtime.enrolment import enrol
from refund_ledger.runtime.loopback import serve
from refund_ledger.runtime.slack import slack_of
from refund_ledger.runtime.waker import Waker
from refund_ledger.settings import Settings
from refund_ledger.slack.reviewers import Reviewers
from tests.support.documents import proposal
from tests.support.slack import Member, StandIn


@pytest.fixture
def slack(shop, configure):
    """Slack is set up. Rita and Ravi are enrolled reviewers, and Sam a senior one."""
    stand_in = StandIn()
    with serve(stand_in.handle) as base:
        settings = configure(**stand_in.settings(base))
        enrol(shop.ledger, settings.folder, "slack", "console")
        for name, role in (("rita", "reviewer"), ("ravi", "reviewer"), ("sam", "senior")):
            shop.key(name, role)
            Reviewers(shop.ledger, settings).enrol(name, f"U{name.upper()}")
        yield stand_in
    assert stand_in.invalid == []


class Desk:
    """Slack's route and its loops, turned by hand."""

    def __init__(self, shop, slack):
        self.shop, self.slack = shop, slack
        self.ours = slack_of(shop.ledger, Settings(), Waker(Settings()))
        app = FastAPI()
        app.include_router(self.ours.router)
        self.http = TestClient(app)
        self.rita, self.ravi, self.sam = (Member(slack, self.http, m) for m in ("URITA", "URAVI", "USAM"))

    def catch_up(self):
        while self.ours.clicks.decide_next() or self.ours.clicks.tell_next():
            pass
        self.ours.channel.find_changes()
        self.ours.channel.find_late_changes()
        with self.shop.ledger.store.connection() as connection:
            retention.drop_expired(connection)
        while self.ours.channel.show_next():
            pass

    def waiting(self, **changes):
        """A refund of 70.00, in review and posted."""
        self.shop.add_order()
        verdict = self.shop.propose(proposal("b", **changes))
        self.catch_up()
        return verdict

    @property
    def message(self):
        self.catch_up()
        [message] = self.slack.sent_to()
        return message

    def skip_the_waits(self):
        for table in ("slack_clicks", "slack_messages"):
            self.shop.sql(f"UPDATE ledger.{table} SET due_at = now() WHERE due_at IS NOT NULL")


@pytest.fixture
def desk(shop, slack):
    return Desk(shop, slack)
