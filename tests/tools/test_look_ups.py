"""Listing orders, tracking parcels, and polling."""

from tests.support.documents import POLICY, order

GUEST = {"order_id": "1001", "email": "ann@example.com", "postal_code": "SW1A 1AA"}


def test_a_customer_pages_through_their_own_orders_and_nobody_elses(shop, chat, new_chat):
    same_moment = order(days_ago=9)["placed_at"]
    for number in range(11):
        shop.add_order(f"old-{number:02}", placed_at=same_moment, prices=[100] * 7)
    shop.add_order("2001", "ben")

    first = chat("list_orders")
    second = chat("list_orders", after=first["next"])

    listed = [each["order_id"] for page in (first, second) for each in page["orders"]]
    assert listed == ["1001", *(f"old-{number:02}" for number in range(10, -1, -1))]
    assert (len(first["orders"]), second["next"]) == (10, None)
    oldest = second["orders"][-1]
    assert (oldest["total"], len(oldest["items"]), oldest["more_items"]) == (700, 5, 2)
    assert chat.flags("Was it the one for $7.00?") == []
    assert chat("list_orders", after="2001") == chat("list_orders", after="no-such-order")
    assert new_chat(None)("list_orders")["error"] == "sign_in_required"


def test_tracking_goes_only_to_whoever_may_see_the_order_until_it_is_erased(shop, chat, new_chat):
    number = "4242424242424242"  # Some carriers' numbers pass for a card's.
    lines = [{"line_id": "a", "name": "Mug", "quantity": 2, "unit_price": 5000}]
    parcel = {"items": [{"line_id": "a", "quantity": 1}], "status": "shipped"}
    shipments = [parcel, parcel | {"shipped_at": "2026-12-02T08:00:00Z", "tracking": number}]
    shop.add_order(**GUEST | {"order_id": "1002"}, lines=lines, shipments=shipments)
    stranger, guest = new_chat("ben"), new_chat(None)

    found = chat("get_order_status", order_id="1002")["shipments"]

    assert found[0]["tracking"] is None
    assert found[1] == {
        "status": "shipped",
        "items": [{"line_id": "a", "name": "Mug", "quantity": 1}],
        "shipped_at": "2026-12-02T08:00:00Z",
        "delivered_at": None,
        "tracking": number,
    }
    assert guest("get_order_status", **GUEST | {"order_id": "1002"})["shipments"] == found
    assert number not in str(stranger("get_order_status", order_id="1002"))
    assert (chat.flags(f"It is {number}."), "card_number" in stranger.flags(f"It is {number}.")) == ([], True)
    assert number not in str(shop.sql("SELECT steps FROM ledger.conversations"))
    shop.ledger.customers.erase("ann")
    assert chat("get_order_status", order_id="1002")["shipments"][1]["tracking"] is None


def test_polling_is_rate_limited_and_costs_the_conversation_nothing(shop, chat):
    shop.ledger.admin.publish(POLICY + "[guardrails]\nmax_tool_calls = 1\nmax_requests_per_hour = 9")

    polls = [
        chat(tool, **arguments)
        for _ in range(4)
        for tool, arguments in (
            ("get_refund_status", {}),
            ("get_refund_status", {"refund_id": "rf_none"}),
            ("get_order_status", {"order_id": "9999"}),
        )
    ]

    errors = [None, "refund_not_found", "order_not_found"] * 3 + ["rate_limited"] * 3
    assert [poll.get("error") for poll in polls] == errors
    assert shop.ledger.customers.open_cases() == []
    assert shop.sql("SELECT cardinality(steps) FROM ledger.conversations") == [(3,)]
    assert shop.sql("SELECT count(*) FROM ledger.turns") == [(3,)]
    assert chat.ask()["tier"] == "auto"
    shop.clock.skip(hours=1)
    assert chat("get_refund_status")["refunds"][0]["status"] == "approved"


def test_a_strangers_guesses_do_not_stop_a_guest_who_is_polling(new_chat):
    guest = new_chat(None, "ann")
    guest("get_order_status", **GUEST)

    for number in range(6):
        guessed = new_chat(None, f"eve-{number}")("get_order_status", **GUEST | {"postal_code": "1"})

    assert guessed["error"] == "too_many_attempts"
    assert guest("get_order_status", **GUEST)["order_id"] == "1001"
    assert guest("get_order_status", **GUEST | {"postal_code": "1"})["error"] == "too_many_attempts"
