from refund_ledger.shops import to_record
from tests.shops.exports import fulfilment, shopify
from tests.support.documents import proposal

PERSONAL = (
    "ann@example.com",
    "SW1A 1AA",
    "https://example.com/ann.jpg",
    "Ann is upset",
    "I live at",
    "Rang Ann",
)


def tell_all(shop):
    shop.add_order(email=PERSONAL[0], postal_code=PERSONAL[1])
    evidence = [{"kind": "photo", "ref": PERSONAL[2]}]
    verdict = shop.propose(
        proposal("b", evidence=evidence, summary=PERSONAL[3], customer_message=PERSONAL[4])
    )
    assert shop.command(verdict, "approve", note=PERSONAL[5]) is None
    return shop.pay(verdict)


def tables_mentioning(shop, words):
    tables = shop.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'ledger'")
    return {name for (name,) in tables if words in str(shop.sql(f"SELECT * FROM ledger.{name}"))}


def test_personal_data_is_in_one_table_only(shop):
    tell_all(shop)

    assert [tables_mentioning(shop, words) for words in PERSONAL] == [{"personal_data"}] * len(PERSONAL)


def test_erasing_a_customer_leaves_the_money_and_other_customers_whole(shop):
    verdict = tell_all(shop)
    shop.add_order("1002", "ben", email="ben@example.com")

    assert shop.ledger.customers.erase("ann") == 3

    assert not any(tables_mentioning(shop, words) for words in PERSONAL)
    assert tables_mentioning(shop, "ben@example.com") == {"personal_data"}
    assert shop.now(verdict) == verdict
    assert shop.events("customer:ann") == ["CustomerErased"]


def test_the_same_words_get_another_digest(shop):
    shop.add_order("1", email="ann@example.com")
    shop.add_order("2", email="ann@example.com")

    assert shop.ledger.orders.get("1").contact != shop.ledger.orders.get("2").contact


def test_a_repeated_order_or_proposal_stores_nothing_more(shop):
    dates = {"placed_at": "2026-01-01T00:00:00Z", "delivered_at": None}
    assert shop.add_order(email="ann@example.com", **dates) == "new"
    assert shop.add_order(email="ann@example.com", **dates) == "unchanged"
    for _ in range(2):
        shop.propose(proposal(summary="It broke"))

    assert shop.sql("SELECT count(*) FROM ledger.personal_data") == [(2,)]
    assert shop.add_order(email="ann@example.org", **dates) == "updated"


def test_a_name_and_a_tracking_number_reach_no_event_and_can_be_erased(shop):
    words, day = ("Ann Example", "1Z999AA10123456784"), "2026-01-01T00:00:00Z"
    parcel = fulfilment((1, 2), sent=day, tracking_number=words[1])
    customer = {"id": 7, "first_name": "Ann", "last_name": "Example"}
    shop.ledger.orders.record(
        to_record(
            "shopify", shopify(customer=customer, fulfillments=[parcel], created_at=day, updated_at=day)
        )
    )
    assert [tables_mentioning(shop, each) for each in words] == [{"personal_data"}] * 2

    shop.ledger.customers.erase("7")
    # A version that leaves them out keeps what the ledger has, which must now be nothing.
    shop.ledger.orders.record(
        to_record("shopify", shopify(customer={"id": 7}, created_at=day, updated_at=day))
    )

    assert not any(tables_mentioning(shop, each) for each in words)
    assert len(shop.ledger.orders.get("1001").order.shipments) == 1
