"""Every outside call ends by its deadline, however slowly the other side answers, and hangs up."""

import socket
import threading
from datetime import timedelta

import pytest

from activities import notifier
from activities.http_call import NoUsableAnswer, call, new_client
from activities.providers import ProviderUnavailable
from ledger.domain.common.errors import Unavailable
from ledger.domain.orders.order import Payment
from refund_ledger.runtime.loopback import Reply, serve
from refund_ledger.settings import Settings
from refund_ledger.shops.order_source import order_source
from refund_ledger.slack import api
from refund_ledger.wiring import payment_providers
from tests.support import payouts
from tests.support.documents import card, gift_card, proposal
from tests.support.stalling import Stall, relay_to
from tests.support.waiting import until

# Several times the pause between two drips, so that no single read times out.
SHORT = timedelta(seconds=0.3)
each_stall = pytest.mark.parametrize("stall", Stall, ids=lambda stall: stall.name.lower())


@pytest.fixture
def peer():
    with serve(lambda *request: Reply(200, {})) as url, relay_to(url) as relay:
        yield relay


def hung_up_on(relay):
    return until(lambda: relay.count and not relay.stalled)


class SendsInAHurry:
    """Only the send has the short deadline, so that a busy machine cannot fail the reading before it."""

    def __init__(self, patient, hurried):
        self.traits, self.read, self.send = patient.traits, patient.read, hurried.send


@each_stall
@pytest.mark.parametrize("provider", ["stripe", "gift_card"])
def test_a_send_that_times_out_is_unknown_and_is_paid_once(shop, books, request, configure, provider, stall):
    relay = request.getfixturevalue("stripe" if provider == "stripe" else "endpoint")
    hurried = payment_providers(configure(provider_timeout_seconds=SHORT.total_seconds()))[provider]
    patient = shop.providers[provider]
    shop.providers[provider] = SendsInAHurry(patient, hurried)
    shop.add_order(payments=[card("pi_1", 10_000) if provider == "stripe" else gift_card(10_000)])
    verdict = shop.propose(proposal())
    relay.stall, relay.only = stall, b"/v1/refunds" if provider == "stripe" else b"payout.send"

    assert shop.pay(verdict).status == "unknown"
    assert shop.balance().held == 3000
    assert hung_up_on(relay)

    relay.stall, shop.providers[provider] = None, patient
    until(lambda: shop.at_stripe() or books.paid())
    assert shop.pay(verdict).status == "succeeded"
    assert shop.at_stripe() + [amount for _, amount in books.paid()] == [3000]


@each_stall
def test_reading_stripe(peer, stall):
    peer.stall = stall
    settings = Settings(
        stripe_api_key="sk_test_1", stripe_api_base=peer.url, provider_timeout_seconds=SHORT.total_seconds()
    )

    with pytest.raises(ProviderUnavailable, match="no_reply"):
        payment_providers(settings)["stripe"].read(Payment(**card("pi_1", 100)), thorough=False)
    assert hung_up_on(peer)


@each_stall
def test_the_order_source(peer, stall):
    peer.stall = stall
    settings = Settings(
        order_source=peer.url,
        order_source_secret=payouts.SECRET,
        order_source_timeout_seconds=SHORT.total_seconds(),
    )

    with pytest.raises(Unavailable, match="Timeout"):
        order_source(settings.order_source, settings)("1001")
    assert hung_up_on(peer)


@each_stall
def test_the_notification_endpoint(shop, peer, monkeypatch, stall):
    is_accepted = stall == Stall.DRIPPED_BODY  # The status is the whole answer, and the body is left unread.
    if not is_accepted:
        monkeypatch.setattr(notifier, "TIMEOUT", SHORT)
    shop.add_order()
    shop.propose(proposal())
    peer.stall = stall

    with new_client() as http:
        sender = notifier.Notifier(shop.ledger.store, http, peer.url, payouts.SECRET, timedelta(0))
        assert sender.deliver_next() == is_accepted
        assert hung_up_on(peer)
    assert shop.sql("SELECT count(*) FROM ledger.notifications") == [(0 if is_accepted else 1,)]


def test_slack(peer):
    peer.stall = Stall.DRIPPED_HEADERS
    slack = api.SlackApi(Settings(slack_bot_token="xoxb-1", slack_api_base=peer.url))

    with pytest.raises(api.SlackFailed, match="Timeout"):
        slack.open_dialog("trigger", {})
    assert hung_up_on(peer)


def test_a_call_through_a_proxy(peer, monkeypatch):
    peer.stall = Stall.DRIPPED_HEADERS
    monkeypatch.setenv("http_proxy", peer.url)
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)

    with new_client() as http, pytest.raises(NoUsableAnswer, match="Timeout"):
        call(http, "GET", f"http://127.0.0.1:{peer.upstream[1]}", SHORT)
    assert hung_up_on(peer)


@pytest.mark.parametrize(
    ("scheme", "size", "code"), [("https", 1, "ConnectTimeout"), ("http", 30_000_000, "WriteTimeout")]
)
def test_a_peer_that_never_shakes_hands_or_reads(scheme, size, code):
    threads = set(threading.enumerate())
    with socket.create_server(("127.0.0.1", 0)) as deaf, new_client() as http:
        with pytest.raises(NoUsableAnswer, match=code):
            call(http, "POST", f"{scheme}://127.0.0.1:{deaf.getsockname()[1]}", SHORT, content=bytes(size))

        with deaf.accept()[0] as accepted:
            accepted.settimeout(30)
            while accepted.recv(1 << 20):  # It ends only if the caller has closed its socket.
                pass
    assert set(threading.enumerate()) <= threads
