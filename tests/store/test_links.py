import json
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from random import Random

from ledger.autonomy import records
from ledger.autonomy.backtest.history import trials
from ledger.domain.orders.order_format import parse_order
from ledger.domain.requests.marks import evidence_marks
from ledger.domain.requests.proposal import parse_proposal
from ledger.dry_run import DryRun
from ledger.finance.rebuild import rebuild
from ledger.finance.replay import replay
from ledger.finance.verify import verify
from ledger.store.batch import Batch
from ledger.store.connection import connect
from tests.support import documents
from tests.support.documents import POLICY, proposal
from tests.support.racing import race
from tests.support.waiting import until


def limit(shop, **keys):
    shop.ledger.admin.publish(POLICY + "[customers]\n" + "\n".join(f"{k} = {v}" for k, v in keys.items()))


def asking(name, photo=None, **changes):
    """Each customer has an order of their own name."""
    evidence = [{"kind": "photo", "ref": photo}] if photo else []
    return proposal(order_id=name, customer_id=name, evidence=evidence, **changes)


def ask(shop, name, photo=None, **order):
    shop.add_order(name, name, **order)
    return shop.propose(asking(name, photo)).reasons


def finding(shop, name):
    entries = replay(shop.ledger.store, f"order:{name}")
    return next(each.event for each in entries if each.name == "RefundValidated").failed[0].detail


def quote(shop, name, photo):
    shop.add_order(name, name)
    inquiry = {key: value for key, value in asking(name, photo).items() if key != "request_id"}
    return {"quote_id": shop.ledger.intake.quote(json.dumps(inquiry)).quote_id, "customer_id": name}


def test_the_limit_follows_an_email_or_a_link_on_any_of_the_customers_orders_for_one_step(shop):
    limit(shop, max_auto_refunds=1)
    shop.add_order("earlier", "cy", links=["card:1"])

    assert ask(shop, "ann", email="Ann@Example.com", links=["card:1"]) == []
    assert ask(shop, "ben", email="ann@example.COM") == ["frequent_refunds"]
    assert ask(shop, "cy", links=["card:2"]) == ["frequent_refunds"]
    assert ask(shop, "di", links=["card:2"]) == []
    assert "1 of them under the other ids" in finding(shop, "ben")
    assert list(shop.ledger.customers.linked("ann")) == ["ben", "cy"]


def test_a_mark_that_many_share_links_nobody(shop):
    limit(shop, max_auto_refunds=1, max_customers_per_mark=2)

    reasons = [ask(shop, name, email="relay@example.com") for name in ("ann", "ben", "cy")]

    assert reasons == [[], ["frequent_refunds"], []]


def test_anothers_strikes_or_flag_only_call_for_a_review(shop):
    limit(shop, max_failed_proposals=2)
    for name in ("ann", "ben"):
        assert ask(shop, name, links=["card:1"], days_ago=40) == ["window_expired"]
    assert ask(shop, "cy", links=["card:1"]) == ["linked_strikes"]
    assert "2 strikes" in finding(shop, "cy")

    shop.propose(asking("ann", request_id="more") | {"order_id": "ben"})
    shop.add_order("di", "di", links=["card:1"])
    verdict = shop.propose(asking("di"))
    assert (verdict.tier, verdict.reasons) == ("review", ["linked_strikes"])
    assert "flagged" in finding(shop, "di")
    assert "flag" not in verdict.message

    shop.ledger.customers.unflag("ann")
    assert ask(shop, "ed", links=["card:1"]) == []


def test_correcting_or_erasing_removes_a_link_and_a_rebuild_brings_none_back(shop):
    for name in ("ann", "ben", "cy"):
        ask(shop, name, f"{name}.jpg", email="one@example.com")
    shop.add_order("ben", "ben", email="ben@example.com")
    assert list(shop.ledger.customers.linked("ann")) == ["cy"]

    shop.sql("DELETE FROM ledger.marks WHERE customer_id = 'ann'")
    assert {problem.stream for problem in verify(shop.ledger.store).problems} == {"customer:ann"}
    shop.ledger.customers.erase("cy")
    rebuild(shop.ledger.store)

    assert shop.sql("SELECT DISTINCT customer_id FROM ledger.marks ORDER BY 1") == [("ann",), ("ben",)]
    assert (ask(shop, "di", "cy.jpg"), ask(shop, "ed", "ann.jpg")) == ([], ["evidence_reused"])


def test_evidence_is_used_by_a_proposal_or_a_confirmed_quote_on_another_order(shop):
    anns, bens = quote(shop, "ann", "upload-1"), quote(shop, "ben", "upload-1")

    assert shop.propose(bens).reasons == []
    assert "evidence_reused" not in shop.propose(asking("ben", "upload-1", lines="b")).reasons
    assert shop.propose(anns).reasons == ["evidence_reused"]
    assert finding(shop, "ann") == "The same evidence came with a request on another order: ben."
    assert [ask(shop, name, "attached") for name in ("cy", "di")] == [[], []]


def test_at_the_same_instant_only_one_is_the_first(shop):
    limit(shop, max_auto_refunds=1)
    for n in range(10):
        shop.add_order(f"linked-{n}", f"linked-{n}", links=["card:1"])
        shop.add_order(f"copier-{n}", f"copier-{n}")
    asked = [each for n in range(10) for each in (asking(f"linked-{n}"), asking(f"copier-{n}", "upload-1"))]

    reasons = Counter(" ".join(verdict["reasons"]) for verdict in race(shop.settings.database, asked))

    assert reasons == {"": 2, "frequent_refunds": 9, "evidence_reused": 9}


def test_a_decision_with_links_and_evidence_takes_two_round_trips(shop, monkeypatch):
    limit(shop, max_customers_per_mark=50, max_auto_refunds=40)
    ask(shop, "ann", "upload-1", links=["card:1"])
    shop.add_order("ben", "ben", links=["card:1"])
    trips, send = [], Batch.send
    monkeypatch.setattr(Batch, "send", lambda batch: (trips.append(batch), send(batch)))

    assert shop.propose(asking("ben", "upload-2")).tier == "auto"
    assert trips.count(trips[-1]) == 2


def test_dry_runs_and_backtests_decide_as_the_ledger_did(shop):
    limit(shop, max_auto_refunds=2, max_failed_proposals=2, max_customers_per_mark=3)
    random, policy = Random(3), shop.ledger.admin.state().policy
    dry_run, asked, seen = DryRun(policy, shop.clock()), [], set()
    for n in range(40):
        customer_id, links = f"c{random.randrange(16)}", [f"card:{random.randrange(12)}"]
        order = parse_order(
            documents.order(str(n), customer_id, days_ago=random.choice([5, 5, 40]), links=links)
        )
        shop.ledger.orders.record(order)
        dry_run.record(order, shop.clock())
        asked.append(asking(str(n), f"upload-{random.randrange(60)}") | {"customer_id": customer_id})
    for each in asked:
        reasons = shop.propose(each).reasons
        assert dry_run.propose(parse_proposal(each), shop.clock()).reasons == reasons
        seen.update(reasons)

    assert seen >= {"frequent_refunds", "linked_strikes", "evidence_reused"}
    with shop.ledger.store.snapshot() as snapshot:
        replayed = list(trials(snapshot, policy, None, shop.clock()))
    assert [trial.new for trial in replayed] == [trial.old for trial in replayed]
    assert len(replayed) == 40


def test_a_link_that_appears_while_a_proposal_waits_for_its_locks_is_counted(shop):
    limit(shop, max_auto_refunds=1)
    ask(shop, "first")  # The first decision under a new policy looks twice anyway.
    shop.add_order("ann", "ann", links=["card:1"])
    waiting = "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'advisory' AND datname = current_database()"
    with ThreadPoolExecutor(1) as pool, connect(shop.settings.database) as holder:
        holder.execute("SELECT pg_advisory_lock(hashtextextended(%s, 0))", list(evidence_marks(["upload-1"])))
        anns = pool.submit(shop.propose, asking("ann", "upload-1"))
        until(lambda: shop.sql(waiting))
        assert ask(shop, "ben", links=["card:1"]) == []

    assert anns.result().reasons == ["frequent_refunds"]


def test_a_persons_ids_add_no_more_to_the_proof_than_one_customer_does(shop):
    rules = '[reasons.checked]\nposition = "hitl"\n[customers]\nmax_customers_per_mark = 5'
    shop.ledger.admin.publish(POLICY + rules)
    for n in range(11):
        shop.add_order(f"c{n}", f"c{n}", links=["card:1" if n < 5 else "locker:1"])
        shop.command(shop.propose(asking(f"c{n}", reason="checked")), "approve")
    shop.clock.skip(days=200)

    with shop.ledger.store.snapshot() as snapshot:
        [step] = records.assessment(snapshot).steps

    cases = {proof.source: proof.cases for proof in step.proofs}
    assert (cases["reviews"], cases["category"]) == (3 + 6, 1 + 6)
