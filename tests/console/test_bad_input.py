"""Junk, forms that are sent twice or too late, and an outage."""

from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

from tests.console.visitors import asked, handed_off, said
from tests.support.documents import proposal

JUNK = [b"a\x00", b"\xff\xed\xa0\x80\n", "'\"<%s{0}\\²😀".encode(), b"9" * 15, b"9" * 5000]


def test_junk_in_an_address_is_never_a_server_error(site, shop):
    case, admin = handed_off(shop), site.sign_in()
    form = admin.form()

    for junk in map(quote, JUNK):
        for path in (
            *("/{}", "/static/{}", "/sign-in?token={}", "/refunds/{}", "/cases/{}", "/order?id={}"),
            *("/search?q={}", "/search?q=rf_{}", "/search?q=RMA-{}", "/search?q=a&page={}", "/queues/{}"),
            *(
                "/customer?id={}",
                "/customer?id=customer-1001&before={}",
                "/customer?id=customer-1001&orders={}",
            ),
            *("/queues/review?reason={}", "/queues/review?claimed={}", "/queues/handoffs?after={}"),
            *("/queues/review/next?after={}", f"/cases/{case}?order={{}}"),
        ):
            assert admin.get(path.format(junk)).status_code < 500, (path, junk)
        for path in ("/refunds/{}", "/claims/{}", "/cases/{}/close", "/cases/{}/refund"):
            assert 400 <= admin.post(path.format(junk), data=form).status_code < 500, (path, junk)


def test_junk_in_a_field_is_never_a_server_error(working_site, shop):
    goods, admin = asked(shop, "1", "a", reason="unwanted"), working_site.sign_in()
    case, usual = handed_off(shop, "2"), admin.form()
    # Each form is one that the rules refuse, so that every try meets the same state.
    command = {"action": "receive", "shown": 1, "units-0": 1}
    forms = [
        (f"/refunds/{goods.refund_id}", command, "action shown units-0 amount note leg_id reference outcome"),
        (
            f"/cases/{case}/refund",
            {"reason": "because", "units-0": 1},
            "order reason units-1 amount note attempt",
        ),
        (f"/cases/{case}/close", {}, "note"),
    ]

    for path, fields, names in forms:
        for name in names.split():
            for junk in JUNK:
                rest = "".join(f"&{key}={value}" for key, value in (usual | fields).items() if key != name)
                response = admin.post(path, content=f"{name}={quote(junk)}{rest}")
                assert response.status_code < 500, (path, name, junk)
        assert admin.post(path, content=b"\xff").status_code == 400
    assert shop.now(goods).status == "awaiting_return" and shop.balance("2").held == 0


def test_a_form_sent_twice_counts_once_and_a_late_one_is_told_why(working_site, shop):
    verdict, case = asked(shop, "1"), handed_off(shop, "2")
    sam, kim = working_site.sign_in("sam", "senior"), working_site.sign_in("kim", "senior")

    def twice(path, **fields):
        form = sam.form(**fields)
        with ThreadPoolExecutor() as threads:
            at_once = list(threads.map(lambda _: sam.post(path, data=form), range(2)))
        last = sam.post(path, data=form, follow_redirects=True)
        assert {each.headers["location"] for each in at_once} == {last.url.path}
        return last

    approved = twice(f"/refunds/{verdict.refund_id}", action="approve", shown=7000, amount="10")
    assert said(approved) == "You approved $10.00."
    assert [name for name in shop.events("order:1") if name.startswith("Command")] == ["CommandAccepted"]
    assert kim.decide(verdict, "approve").startswith("Not accepted: sam approved it first.")

    started = twice(f"/cases/{case}/refund", reason="damaged", **{"units-0": 1})
    assert said(started) == "You had already started this refund of $30.00. No second one was made."
    assert "You started this refund" in said(sam.submit(started.url, action="approve", shown=3000))
    late = kim.submit(f"/cases/{case}/refund", reason="goodwill", amount="30")
    assert (shop.balance("2").held, shop.events("order:2").count("RefundProposed")) == (3000, 1)
    assert "already closed" in said(late)


def test_two_people_starting_refunds_for_one_case_start_one(site, shop):
    case, people = handed_off(shop), [site.sign_in(name, "senior") for name in ("sam", "kim")]
    path = f"/cases/{case}/refund"
    forms = [
        people[0].form(reason="goodwill", amount="30", keep_open="on"),
        people[1].form(reason="damaged", keep_open="on", **{"units-0": 1}),
    ]

    with ThreadPoolExecutor() as threads:
        pages = threads.map(lambda who, form: who.post(path, data=form, follow_redirects=True), people, forms)
        winner, loser = sorted(map(said, pages))

    assert loser.startswith("Not started") and winner.startswith("A refund of $30.00 is started")
    assert shop.balance().held == 3000


def test_repeating_the_agents_refund_leaves_the_case_open_for_another(site, shop):
    case, admin = handed_off(shop), site.sign_in()
    shop.propose(proposal("b", customer_id="customer-1001"))

    repeat = admin.submit(f"/cases/{case}/refund", reason="damaged", **{"units-1": 1})

    assert said(repeat).startswith("Not started: the same refund, of $70.00, was asked for")
    other = admin.submit(f"/cases/{case}/refund", reason="damaged", **{"units-0": 1})
    assert said(other).startswith("A refund of $30.00 is started")


def test_a_case_cannot_refund_another_customers_order(site, shop):
    case = handed_off(shop, "1")
    shop.add_order("2", "bob")

    response = site.sign_in().submit(f"/cases/{case}/refund", order="2", reason="goodwill", amount="5")

    assert (said(response), shop.balance("2").held) == ("Choose one of this customer's orders.", 0)


def test_without_temporal_a_decision_is_not_confirmed(site, shop):
    verdict = asked(shop)

    assert site.sign_in().decide(verdict, "approve").startswith("Not confirmed:")
    assert shop.now(verdict).status == "awaiting_review"
