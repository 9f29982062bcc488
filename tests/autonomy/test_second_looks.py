"""Second looks on the real database: the draw, who may judge, and the command line."""

import pytest

from ledger.autonomy import audits, records, second_looks
from tests.support.documents import proposal
from tests.support.three_weeks import drawn


def asked(shop, name, lines="b"):
    shop.add_order(name, name)
    return shop.propose(proposal(lines, order_id=name, customer_id=name))


def sign(shop, verdict, name, action, **details):
    token = shop.token(verdict, action, shop.key(name), **details)
    return shop.ledger.refunds.present(verdict.refund_id, token)[0].refusal


def queue(shop, name):
    person = shop.ledger.admin.state().signers[name]
    rows = second_looks.waiting(shop.ledger.store, person)
    assert second_looks.backlog(shop.ledger.store, person).waiting == len(rows)
    return [row.refund_id for row in rows]


def test_two_a_day_are_drawn_once_someone_else_could_judge_them(shop, monkeypatch):
    shop.key("reviewer")
    for name in "12345":
        assert shop.command(asked(shop, name), "approve") is None
    assert audits.draw(shop.ledger).opened.second_looks == ()

    shop.key("senior"), shop.clock.skip(days=1)
    with monkeypatch.context() as crash:
        crash.setattr(audits, "draw_second_look", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            audits.draw(shop.ledger)
    picked = shop.ledger.admin.state().autonomy.last_audit.second_looks
    for _ in range(2):
        audits.draw(shop.ledger)
        assert sorted(queue(shop, "senior")) == sorted(picked)
    assert (len(picked), queue(shop, "admin"), queue(shop, "reviewer")) == (2, [], [])

    shop.clock.skip(days=1), audits.draw(shop.ledger)
    assert len(queue(shop, "senior")) == 4


def test_a_lowered_refund_is_judged_blind_by_another_senior_and_moves_no_money(shop, cli):
    shop.key("senior"), shop.key("reviewer")
    verdict = asked(shop, "1")
    assert shop.command(verdict, "approve", approved=1234) is None
    shop.pay(verdict)
    assert sign(shop, verdict, "senior", "second_look", agrees=True, amount=7000) == "not_drawn"
    audits.draw(shop.ledger)
    assert sign(shop, verdict, "admin", "second_look", agrees=True, amount=7000) == "not_drawn"
    assert sign(shop, verdict, "reviewer", "second_look", agrees=True, amount=7000) == "role_insufficient"
    assert sign(shop, verdict, "senior", "second_look", amount=7000) == "incomplete"

    def run(verb, *more, name="senior"):
        return cli("audit", "second-look", verb, *more, "--as", name)

    assert "does not await" in run("show", verdict.refund_id, name="admin").err
    for arguments in (["list"], ["show", verdict.refund_id]):
        text, data = run(*arguments).out, run(*arguments, "--json").out
        assert ("$70.00" in text, "7000" in data) == (True, True)
        assert not any(word in text + data for word in ("12.34", ": 1234", "admin", "succeeded", "agree"))
    balance = shop.balance("1")
    after = run("judge", verdict.refund_id, "--pay").out
    assert "First judgement: do not pay in full (admin)\nSecond look: pay in full (senior)" in after
    assert "has had its second look" in run("judge", verdict.refund_id, "--refuse").err
    assert (shop.balance("1"), shop.at_stripe(), queue(shop, "senior")) == (balance, [1234], [])


def test_a_miss_is_reported_holds_promotions_back_and_cannot_be_corrected_away(shop, cli):
    shop.key("senior"), shop.key("sue", "senior")
    verdict = drawn(shop, asked(shop, "1", "a"))
    assert sign(shop, verdict, "senior", "audit", agrees=False) is None
    audits.draw(shop.ledger)
    assert sign(shop, verdict, "admin", "audit", agrees=True, corrects=True, note="Fine") is None
    assert [queue(shop, name) for name in ("senior", "admin", "sue")] == [[], [], [verdict.refund_id]]
    assert sign(shop, verdict, "senior", "second_look", agrees=False) == "not_drawn"
    assert cli("audit", "second-look", "report", "--json").json == []

    assert sign(shop, verdict, "sue", "second_look", agrees=False) is None
    assert (
        sign(shop, verdict, "admin", "audit", agrees=False, corrects=True, note="Oh") == "second_look_given"
    )
    assert cli("audit", "second-look", "report", "--json").json == [
        {"judge": "admin", "second_looks": 1, "would_pay": 1, "misses": 1}
    ]
    with shop.ledger.store.snapshot() as transaction:
        proof = records.assessment(transaction).second_looks
    assert (proof.wrong, proof.more_needed > 0) == (1, True)
