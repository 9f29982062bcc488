"""With `require_session`, a Temporal caller is no longer taken to be the host."""

import json
from datetime import timedelta

import pytest

from ledger.tokens import Session, SigningKey
from tests.support.documents import POLICY, proposal

PHOTO = {"kind": "photo", "ref": "https://example.com/p.jpg"}
ANN = Session(customer_id="ann", conversation_id="chat-7", evidence=[PHOTO])


@pytest.fixture(autouse=True)
def strict(shop):
    policy = POLICY.replace("window_days = 30", 'evidence = ["photo"]')
    shop.ledger.admin.publish("require_session = true\n" + policy)
    shop.add_order()


def test_the_evidence_is_the_hosts(shop):
    assert shop.propose(proposal(session=shop.key("host").mint_session(ANN))).tier == "auto"


def test_evidence_that_the_host_did_not_vouch_for_does_not_count(shop):
    session = shop.key("host").mint_session(Session(customer_id="ann", conversation_id="chat-7"))

    assert shop.propose(proposal(session=session, evidence=[PHOTO])).reasons == ["evidence_missing"]


def revoked(shop):
    token = shop.key("host").mint_session(ANN)
    shop.ledger.admin.revoke("host")
    return token


@pytest.mark.parametrize(
    "mint",
    [
        lambda shop: None,
        lambda shop: "junk",
        lambda shop: shop.key("admin").mint_session(ANN),
        lambda shop: SigningKey.generate("host", shop.key("host").ledger_id).mint_session(ANN),
        lambda shop: shop.key("host").mint_session(ANN, timedelta(seconds=-1)),
        lambda shop: shop.key("host").mint_session(ANN, timedelta(days=1)),
        lambda shop: shop.key("host").mint_session(ANN.model_copy(update={"customer_id": "ben"})),
        revoked,
    ],
    ids=["none", "junk", "reviewer's", "forged", "expired", "long-lived", "another customer's", "revoked"],
)
def test_without_a_good_session_nothing_is_decided(shop, mint):
    asked = proposal(session=mint(shop), evidence=[PHOTO])

    assert shop.propose(asked).reasons == ["session_invalid"]
    del asked["request_id"]
    assert shop.ledger.intake.quote(json.dumps(asked)).reasons == ["session_invalid"]
    assert shop.events() == ["OrderRecorded"]


def test_the_token_is_not_stored(shop):
    token = shop.key("host").mint_session(ANN)
    shop.propose(proposal(session=token))

    assert token not in str(
        shop.sql("SELECT data FROM ledger.events UNION SELECT content FROM ledger.personal_data")
    )
