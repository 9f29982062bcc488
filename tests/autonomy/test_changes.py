"""A new policy can change a category's level, and the history says so."""

from tests.support.documents import POLICY, proposal

PROMOTION = """
[[promotions]]
reason = "damaged"
category = "-"
currency = "USD"
was = {position = "autonomous", auto = "50.00"}
becomes = {position = "autonomous", auto = "%s"}
"""


def test_the_history_has_each_level_that_a_policy_changed(shop, cli):
    shop.add_order()
    shop.propose(proposal())
    for source in [
        POLICY + PROMOTION % "100.00",
        POLICY + PROMOTION % "80.00",
        POLICY.replace("window_days = 30", "window_days = 20") + PROMOTION % "80.00",
        POLICY.replace('auto = "50.00"', 'auto = "40.00"') + PROMOTION % "80.00",  # The promotion lapses.
        POLICY.replace("autonomous", "hitl"),
        POLICY.replace("reasons.damaged", "reasons.broken"),
    ]:
        shop.ledger.admin.publish(source)

    changes = cli("autonomy", "history", "--json").json
    assert [(each["change"], each["detail"].partition(' to "')[2]) for each in changes] == [
        ("changed by policy", 'automatic up to $100.00, lightly audited", in policy version 2'),
        ("promotion altered", 'automatic up to $80.00, lightly audited", in policy version 3'),
        ("promotion dropped", 'automatic up to $40.00, lightly audited", in policy version 5'),
        ("changed by policy", 'a person approves each", in policy version 6'),
        ("changed by policy", 'never automatic", in policy version 7'),
    ]
    assert "promotion dropped" in cli("autonomy", "history").out
