"""Finding orders by their contact details, and what erasing, verifying and rebuilding do to that."""

import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ledger.domain.common.errors import BadInput
from ledger.domain.orders.search_terms import wanted
from ledger.finance.rebuild import rebuild
from ledger.finance.verify import verify
from ledger.services import search
from tests.support.documents import proposal


def parcel(tracking):
    return [{"items": [{"line_id": "a", "quantity": 1}], "status": "shipped", "tracking": tracking}]


PEOPLE = {
    "1001": {"customer_name": "Jürgen Müller", "email": "J.Mueller+shop@Example.de", "postal_code": "10021"},
    "1002": {
        "customer_name": "Søren Øre-Lindberg",
        "postal_code": "SW1A 1AA",
        "shipments": parcel("1Z 999 AA1, JD014"),
    },
    "1003": {"customer_name": "Ann O'Brien", "email": "ann@example.com", "postal_code": "94107-1234"},
    "1004": {"customer_name": "Łukasz Großmann", "email": "anne@example.com", "postal_code": "N19GU"},
    "EN1005": {"customer_name": "山田太郎", "postal_code": "1003"},
    "1006": {"customer_name": "Li Mueller"},
}


def orders(shop, text, page=1):
    return [(each.row.order_id, each.matched) for each in shop.ledger.search.find(text, page).orders]


def test_an_order_is_found_by_what_its_caller_says(shop):
    for age, (order_id, contact) in enumerate(PEOPLE.items()):
        shop.add_order(order_id, f"c{order_id}", days_ago=age + 1, **contact)
    expected = {
        ("#1002", "1002", " Order no. 1002 "): [("1002", "order number")],
        ("en1005", "#EN1005"): [("EN1005", "order number")],
        ("1003",): [("1003", "order number"), ("EN1005", "postcode")],
        ("#1003",): [("1003", "order number")],
        ("muller", "JURG", "müller, jürgen", "juergen"): [("1001", "name")],
        ("MÜLLER", "Mu\u0308ller", "mueller"): [("1001", "name"), ("1006", "name")],
        ("ore", "Øre", "soeren", "S Lindberg", "berg", "ore lindberg"): [("1002", "name")],
        ("obrien", "O\u2019Brien", "brien"): [("1003", "name")],
        ("grossmann", "GROẞ", "lukasz"): [("1004", "name")],
        ("山田", "太郎"): [("EN1005", "name")],
        ("li mueller",): [("1006", "name")],
        ("j.mueller+shop@example.de", "J.Mueller"): [("1001", "email")],
        ("ANN@example.com", "ann@"): [("1003", "email")],
        ("sw1a1aa", "SW1A 1AA", "sw1a"): [("1002", "postcode")],
        ("N1 9GU",): [("1004", "postcode")],
        ("94107", "94107-1234"): [("1003", "postcode")],
        ("muller 10021",): [("1001", "name and postcode")],
        ("1z999aa1", "1Z 999 AA1", "jd014"): [("1002", "tracking number")],
        ("pi_1004",): [("1004", "payment pi_1004")],
        ("%", "_", "\x00", "'", "\\", "a:* | !b", "~", "#", "1z9", "muller 94107", "\ud800", "a " * 150): [],
    }

    for texts, found in expected.items():
        for text in texts:
            assert orders(shop, text) == found, text
    with pytest.raises(BadInput, match="at most 300 characters"):
        shop.ledger.search.find("a" * 10_000)


def test_the_start_of_a_name_comes_first_and_a_long_list_is_cut_short(shop, monkeypatch):
    for age, name in enumerate(["Eva Hoffmann", "Ann Lee", "Annika Roy", "Ann Day"]):
        shop.add_order(str(age), days_ago=age + 1, customer_name=name)
    monkeypatch.setattr(search, "PAGE", 3)

    pages = [[order_id for order_id, _ in orders(shop, "ann", page)] for page in (1, 2, 10**30)]
    assert pages == [["1", "2", "3"], ["0"], ["0"]]
    assert not shop.ledger.search.find("ann").is_cut_short

    monkeypatch.setattr(search, "MAX_FOUND", 3)
    found = shop.ledger.search.find("ann")
    assert (found.order_count, found.is_cut_short) == (3, True)


def test_details_that_were_replaced_or_erased_find_nothing_even_after_a_rebuild(shop):
    shop.add_order(customer_name="Ann Maiden", email="ann@example.com")
    shop.add_order(customer_name="Ann Married", email="ann@example.com")
    shop.add_order("1002", "ben", customer_name="Ben Married")
    shop.propose(proposal(customer_message="Zebra"))
    assert orders(shop, "maiden") == orders(shop, "zebra") == []
    assert len(orders(shop, "married")) == 2

    shop.ledger.customers.erase("ann")
    assert rebuild(shop.ledger.store).repaired == 0

    assert (orders(shop, "married"), orders(shop, "ann@example.com")) == ([("1002", "name")], [])
    assert shop.sql("SELECT customer_id FROM ledger.personal_data") == [("ben",)]
    assert orders(shop, "1001") == [("1001", "order number")]


def test_verify_reports_wrong_terms_and_rebuild_makes_them_again(shop):
    shop.add_order(customer_name="Ann Lee")
    shop.sql("UPDATE ledger.personal_data SET terms = 'other'")

    [problem] = verify(shop.ledger.store).problems
    assert problem.stream == "customer:ann" and "search terms" in problem.detail
    assert rebuild(shop.ledger.store).repaired == 1
    assert orders(shop, "lee") == [("1001", "name")]


def test_the_longest_details_can_be_recorded_and_found(shop):
    name, numbers = "\ufdfa" * 1_990 + " Ann", ",".join(map(str, range(500)))
    shop.add_order(
        quantity=200, customer_name=name, email="\U00020000" * 2_000, shipments=parcel(numbers) * 200
    )

    assert orders(shop, "499") == [("1001", "tracking number")]


@settings(max_examples=150, derandomize=True)
@given(
    st.lists(
        st.text(st.characters(categories=["Lu", "Ll"], max_codepoint=0x17F), min_size=1, max_size=9),
        min_size=1,
        max_size=4,
    )
)
def test_a_name_matches_in_any_order_in_capitals_and_without_accents(words):
    typed = " ".join(reversed(words)).upper()
    bare = "".join(each for each in unicodedata.normalize("NFD", typed) if not unicodedata.combining(each))

    for text in (typed, bare):
        for word in text.split():
            assert wanted(word).details_matched({"customer_name": " ".join(words)}) == ["customer_name"]
