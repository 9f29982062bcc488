"""An in-memory shop with the built-in policy, whose orders arrive as the ledger's service takes them."""

from datetime import timedelta
from importlib.resources import files

from activities.providers.known import TRAITS
from ledger.domain.policy.policy_file import parse_policy
from ledger.domain.shop_updates.partial_versions import completed
from ledger.domain.streams.administration import PolicyPublished
from tests.domain.harness import NOW, Shop
from tests.shops.exports import ask

BUILT_IN = parse_policy((files("ledger.domain.policy") / "default_policy.toml").read_text(), TRAITS)
PHOTO = [{"kind": "photo", "ref": "https://example.com/p.jpg"}]


def ago(days):
    return (NOW - timedelta(days=days)).isoformat()


def new_shop(record):
    shop = Shop(record.model_dump(mode="json"))
    version = len(shop.admin.policies)
    shop.administer([PolicyPublished(at=NOW, policy_version=version, policy=BUILT_IN, source="")])
    return shop


def update(shop, record):
    shop.record(completed(record, shop.state, {}).model_dump(mode="json"))


def claim(shop, line_id, reason="damaged", quantity=1):
    return ask(shop, reason=reason, items=[{"line_id": line_id, "quantity": quantity}], evidence=PHOTO)


def outcome(record, line_id, reason="damaged", quantity=1):
    verdict = claim(new_shop(record), line_id, reason, quantity)
    return verdict.tier, verdict.reasons
