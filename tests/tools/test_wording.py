"""The shop's own messages, sums in the customer's form, and what the reply check makes of them."""

import re

import pytest
from babel import Locale
from babel.localedata import locale_identifiers

from ledger.domain.common.errors import BadInput
from ledger.domain.common.money import show
from ledger.domain.decisions.reply_check import Record, check_reply
from ledger.domain.decisions.written_sums import Sum
from ledger.domain.policy.messages import Wording
from ledger.domain.policy.policy_file import parse_policy
from ledger.domain.policy.rules import Replies
from tests.support.documents import POLICY, proposal

GERMAN = """
[messages.de]
approved = "Ihre Erstattung von {amount} ist genehmigt."
cancelled = "Storniert."
quote = "Sie bekommen {amount}."
order_is_delivered = "Ihre Bestellung über {total} ist zugestellt."
order_not_found = "Nicht gefunden."
no_such_order = "Nicht gefunden."
handed_off = "Wir übernehmen."
exceeds_refundable = "Höchstens {maximum}."
[messages.de_AT]
cancelled = "Storniert, baba."
"""
FEES = POLICY.replace("window_days = 30", 'restocking_percent = 15\nreturn_fee = {USD = "6.95"}')
REPLACING = (
    POLICY
    + """
[[rules]]
name = "Mugs are replaced"
when = {reason = ["damaged"], sku = ["MUG"]}
set = {refund_to = ["replacement"]}
"""
)


@pytest.mark.parametrize(
    ("default", "locale", "expected"),
    [
        (None, "de-AT", "Storniert, baba."),
        (None, "de_at.UTF-8", "Storniert, baba."),
        (None, "de_DE_formal", "Storniert."),
        (None, "fr", "This refund was cancelled."),
        (None, None, "This refund was cancelled."),
        ("de", "fr", "Storniert."),
        ("de", "../../etc", "Storniert."),
        ("de", "xx-YY", "Storniert."),
        ("de", "en-GB", "This refund was cancelled."),
    ],
)
def test_a_locale_falls_back_to_its_language_then_the_default_then_english(default, locale, expected):
    wording = Wording(parse_policy(f'default_locale = "{default}"' * bool(default) + POLICY + GERMAN), locale)
    assert wording.say("cancelled") == expected
    assert re.search("21[.,]60", wording.sum(2160, "EUR"))


@pytest.mark.parametrize(
    ("locale", "amount", "currency", "expected"),
    [
        ("de", 123_450, "EUR", "1.234,50 €"),
        ("hu", 1_050, "HUF", "10,50 Ft"),
        ("de", 18_605, "IQD", "18,605 IQD"),
        ("de", 9_899, "JPY", "9.899 ¥"),
    ],
)
def test_a_sum_keeps_every_minor_unit(locale, amount, currency, expected):
    assert Wording(None, locale).sum(amount, currency).replace("\xa0", " ") == expected


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ('[messages.de]\naproved = "Ja"', "messages.de.aproved: unknown message; did you mean approved?"),
        ('[messages.de]\napproved = "{betrag}"', "messages.de.approved: unknown placeholder {betrag}"),
        ('[messages.de]\napproved = "{amount.__class__}"', "{amount.__class__}"),
        ('[messages.de]\napproved = "{amount[0]}"', "{amount[0]}"),
        ('[messages.de]\napproved = "{amount:>999999}"', "{amount:>999999}"),
        ('[messages.de]\napproved = "{}"', "placeholder {}"),
        ('[messages.de]\napproved = "{amount"', "brace"),
        ('[messages.de]\napproved = " "', "empty"),
        ('[messages.de]\nreplacement_approved = "{amount}"', "this message has none"),
        ('[messages.de]\nmethod_cash = "Bar"', "method_cash: unknown message"),
        ("[messages.german]", "'german' is not a locale"),
        ("[messages.de-AT]\n[messages.de_at]", "appears 2 times"),
    ],
)
def test_a_mistake_in_a_message_is_named(text, named):
    with pytest.raises(BadInput, match=re.escape(named)):
        parse_policy(POLICY + text)


def test_a_method_can_be_named_in_each_language():
    text = POLICY + 'refund_to = ["store_credit"]\n[messages.de]\nmethod_store_credit = "Guthaben"'
    assert Wording(parse_policy(text), "de").sum(100, "EUR", "store_credit").endswith("as Guthaben")


@pytest.mark.parametrize("currency", ["USD", "EUR", "JPY", "KWD", "PLN", "INR", "CHF", "DKK"])
def test_the_reply_check_reads_sums_in_every_language(currency):
    regional = ["de_CH", "de_AT", "fr_CA", "fr_CH", "en_IN", "pt_BR", "ar_KW", "es_MX"]
    for tag in [tag for tag in locale_identifiers() if len(tag) == 2] + regional:
        locale = Locale.parse(tag)
        record = Record({Sum(123_456_789, currency)}, (), locales=[locale])
        for amount, is_invented in ((123_456_789, False), (23_456_789, True), (9_123_456_789, True)):
            text = f"It is {show(amount, currency, locale)}."
            assert bool(check_reply(text, record, Replies())) == is_invented, (tag, text)


def test_the_orders_locale_reaches_tools_verdicts_and_notifications(shop, chat):
    shop.ledger.admin.publish(POLICY + GERMAN)
    shop.add_order("1002", locale="de-DE")
    said = [
        chat("get_order_status", order_id="1002"),
        chat.ask("check_return_eligibility", order_id="1002", amount=9999),
        chat.ask("check_return_eligibility", order_id="1002"),
        chat.ask(order_id="1002"),
        chat("escalate", intent="Hilfe", order_id="#1002"),
    ]
    assert [each["message"].replace("\xa0", " ") for each in said] == [
        "Ihre Bestellung über 100,00 $ ist zugestellt.",
        "Höchstens 30,00 $.",
        "Sie bekommen 30,00 $.",
        "Ihre Erstattung von 30,00 $ ist genehmigt.",
        "Wir übernehmen.",
    ]
    assert [chat.flags(each["message"]) for each in said] == [[]] * 5
    assert chat.flags("Sie bekommen 1 030,00 $.") == ["amount"]
    assert "Ihre Erstattung" in str(shop.sql("SELECT * FROM ledger.notifications"))


def test_a_stranger_does_not_learn_the_orders_language(shop, new_chat):
    shop.ledger.admin.publish(POLICY + GERMAN)
    shop.add_order("1002", locale="de")
    bob = new_chat("bob")
    assert shop.propose(proposal(order_id="1002", customer_id="bob")).message.startswith("We couldn't")
    for answer in (bob("get_order_status", order_id="1002"), bob.ask(order_id="1002")):
        assert answer["message"].startswith("We couldn't")
        assert "übernehmen" not in answer["message"]


def test_the_shops_own_wording_passes_the_reply_check(shop, chat):
    message = "We will refund {amount} after a look. Ring +44 20 7946 0000."
    shop.ledger.admin.publish(f'{POLICY}[messages.en]\nawaiting_review = "{message}"')
    told = chat.ask(line="b")["message"]
    assert chat.flags(f"Thanks. {told}") == []
    assert chat.flags(f"{told} Your refund is approved.") == ["promise"]


def test_the_customer_is_told_of_fees(shop, chat):
    shop.ledger.admin.publish(FEES)
    fees = "That amount is after a restocking fee of $4.50 and a return fee of $6.95."
    quote = chat.ask("check_return_eligibility")
    assert quote["message"] == f"This is eligible for a refund of $18.55. {fees}"
    assert chat.flags(quote["message"]) == []
    refund = chat("create_return", quote_id=quote["quote_id"])
    assert refund["message"] == f"Your refund of $18.55 is approved. {fees}"
    assert (quote["fees"], refund["fees"], refund["reason"]) == (1145, 1145, "damaged")
    assert chat.flags("Your refund of $18.55 is approved, after $11.45 in fees.") == []
    assert chat.flags("We will refund the $6.95 fee.") == ["amount"]
    assert chat.flags("There is a fee of $5.00.") == ["amount"]


def test_a_replacement_names_no_money(shop, chat):
    shop.ledger.admin.publish(REPLACING)
    shop.add_order(
        "1002", prices=[3000], lines=[{"line_id": "a", "sku": "MUG", "quantity": 1, "unit_price": 3000}]
    )
    chat.session = chat.session.model_copy(update={"refund_to": ("replacement",)})
    for tool in ("check_return_eligibility", "propose_refund"):
        answer = chat.ask(tool, order_id="1002", refund_to="replacement")
        assert "replacement" in answer["message"]
        assert not re.search(r"refund|\d", answer["message"])
        assert (answer["amount"], chat.flags(answer["message"])) == (0, [])
    assert chat.flags("Your refund is approved.") == ["promise"]
    assert chat("get_order_status", order_id="1002")["refund_methods"] == {"damaged": ["replacement"]}
    assert chat("get_order_status", order_id="1001")["refund_methods"] == {}


def test_a_ceiling_is_not_told_until_a_reviewer_names_the_sum(shop, chat):
    lines = [
        {"line_id": "kit", "quantity": 1, "unit_price": 3000},
        {"line_id": "a", "quantity": 1, "unit_price": 0, "part_of": "kit"},
    ]
    shop.add_order("1002", prices=[3000], lines=lines)
    for tool in ("check_return_eligibility", "propose_refund"):
        answer = chat.ask(tool, order_id="1002")
        assert (answer["amount"], answer["maximum"], answer["needs_an_amount"]) == (0, None, True)
        assert not re.search(r"\d", answer["message"])
    assert chat.flags("It could be $30.00.") == ["amount"]
    verdict = shop.ledger.refunds.get(answer["refund_id"]).verdict
    assert shop.command(verdict, "approve", approved=500) is None
    assert chat("get_refund_status")["message"] == "Your refund of $5.00 is approved."


def test_an_order_shows_each_items_parcels_and_what_each_reason_means(shop, chat):
    shop.ledger.admin.publish(POLICY.replace("window_days = 30", 'description = "It arrived broken."'))
    parcel = {"status": "shipped", "items": [{"line_id": "a", "quantity": 1}]}
    shop.add_order("1002", quantity=2, status="shipped", delivered_at=None, shipments=[parcel])
    found = chat("get_order_status", order_id="1002")
    assert [item["status"] for item in found["items"]] == ["mixed", "pending"]
    assert [each["status"] for each in found["items"][0]["shipments"]] == ["shipped", "pending"]
    assert found["refund_reasons"] == ["damaged", "unwanted", "goodwill"]
    assert found["reason_descriptions"] == {"damaged": "It arrived broken."}
