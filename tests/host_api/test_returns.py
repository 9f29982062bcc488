from tests.payments import test_restore
from tests.support.documents import proposal

backup = test_restore.backup


def test_a_box_that_arrives_while_its_refund_is_back_in_review_is_received_later(
    shop, cli, backup, no_temporal, http_as
):
    shop.add_order()
    dock, verdict = http_as("warehouse"), shop.propose(proposal("b", reason="unwanted"))
    assert shop.command(verdict, "approve") is None
    box, restore = f"/v1/returns/{shop.now(verdict).rma}", backup()
    # A payment that the restored ledger never knew sends the order's other refunds back to review.
    lost = shop.propose(proposal("a"))
    assert shop.command(lost, "approve") is None and shop.pay(lost).status == "succeeded"
    restore()
    test_restore.recover_and_resume(cli)
    assert shop.now(verdict).status == "awaiting_review"

    assert dock.post(f"{box}/receive", json={}).status_code == 409
    meanwhile = dock.get(box).json()["status"]
    assert shop.command(verdict, "approve") is None
    received = dock.post(f"{box}/receive", json={})

    assert received.status_code == 200, received.text
    assert (meanwhile, received.json()["status"]) == ("on_hold", "received")
    assert dock.post(f"{box}/receive", json={}).json() == received.json()
    assert shop.events().count("ReturnReceived") == 1
