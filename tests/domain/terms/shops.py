"""Shops whose policy is read from TOML, and parcels dated from now."""

from datetime import timedelta

from ledger.domain.policy.policy_file import default_policy_text, parse_policy
from ledger.domain.streams.administration import PolicyPublished
from tests.domain.harness import NOW, Shop
from tests.domain.samples import PHOTO, items

OPEN = """
limits.USD = {auto = "1000.00", always_review = "2000.00"}
reasons.damaged = {position = "autonomous", window_days = 30, refund_to = ["replacement"]}
reasons.goodwill = {position = "autonomous", amount_only = true}
reasons.checked = {position = "hitl"}
"""


class ShopWith(Shop):
    """Every request has a photo. With no text, the policy is the built-in one."""

    def __init__(self, data=None, text=None):
        self._text = text or default_policy_text()
        super().__init__(data)

    def publish(self):
        policy = parse_policy(self._text)
        self.administer([PolicyPublished(at=self.now, policy_version=0, policy=policy, source="")])

    def _ask(self, request_id, fields):
        return super()._ask(request_id, {"evidence": PHOTO} | fields)


def rule(changes, when="", unless=None, name="R"):
    exception = "" if unless is None else f"unless = {{{unless}}}\n"
    return f'[[rules]]\nname = "{name}"\nwhen = {{{when}}}\n{exception}set = {{{changes}}}\n'


def delivered(days_ago, **quantities):
    return {
        "items": items(**quantities),
        "status": "delivered",
        "delivered_at": NOW - timedelta(days=days_ago),
    }


def shipped(days_ago, **quantities):
    return {"items": items(**quantities), "status": "shipped", "shipped_at": NOW - timedelta(days=days_ago)}
