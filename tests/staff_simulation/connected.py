"""The second population: a connected shop, paid through Shopify, PayPal or WooCommerce."""

from dataclasses import replace
from datetime import timedelta

from activities.payout import Payer
from tests.staff_simulation import adapter, moves, storefront
from tests.staff_simulation.connectors import CONNECTORS, mark
from tests.staff_simulation.truth import Entry, Version
from tests.staff_simulation.world import START, World, describe

CONNECTED_FORMATS = {
    "shopify": ("shopify_json",),
    "paypal": ("woocommerce_full",),
    "woocommerce": ("woocommerce_full",),
}


class ConnectedWorld(World):
    read_order = staticmethod(storefront.read_connected)

    def __init__(self, setting):
        super().__init__(setting)
        self.provider = CONNECTORS[self.gateway](self)
        self.providers = {self.gateway: self.provider}
        self.payer = Payer(self, self.providers, self._refresh)
        self._latest = Version(0, START, self.formats[0], (), ())
        self._failed, self._copied_ids = [], []

    @property
    def context(self):
        return replace(super().context, traits={self.gateway: self.provider.traits})

    def take_step(self, move):
        self.provider.finish_sends()
        move(self)
        moves.perhaps_try_again(self)
        if self.gateway == "shopify":
            self._show_outcomes()
        self.complain("once", self.oracle.check_sends(self.open_legs))

    # The truth

    def in_the_dashboard(self, amount):
        # Shopify never hears of cash, and little can be checked after that.
        chance = 0.9 if self.gateway == "shopify" else 0.5
        return self.provider.has_room_for(amount) and self.random.random() < chance

    def pay(self, amount, at_provider=False, **facts):
        money = super().pay(amount, at_provider, **facts)
        is_by_staff = money.by_hand or not money.leg_id
        if at_provider and is_by_staff and self.gateway != "paypal":
            right, any_other = money.refund_id or money.instead_of, self.random.choice([*self.state.refunds])
            (note,) = self.random.choices((right, any_other, None), (4, 2, 4))
            self.list_as_paid(money, note=note, itemised=bool(money.goods) and self.random.random() < 0.6)
        return money

    # The shop

    def list_as_paid(self, money, **details):
        """The shop paid it, so its id in the shop's list is the payment's reference."""
        entry = Entry(self.number(), money, self.now, paid_by_shop=True, **details)
        self.say(f"{money.reference} is the shop's refund {storefront.reference_of(entry)}")
        money.reference = storefront.reference_of(entry)
        self._add(entry, details)

    def add_entry(self, money, **details):
        return self._add(Entry(self.number(), money, self.now, **details), details)

    def _add(self, entry, details):
        self.entries.append(entry)
        self.say(f"the shop lists {entry.money.reference} as entry {entry.number} {details}")
        self.export()
        return entry

    def list_in_shop(self, money, **details):
        """A record that moves no money, which Shopify does not have."""
        if self.gateway == "shopify" or money.amount > self.unlisted_total:
            return
        is_listed = any(entry.money is money for entry in self.entries)
        if is_listed and self.random.random() < 0.7:
            return
        if self.gateway == "paypal" and money.at_provider and not is_listed:
            details = self._copy_of_paypals(money) or details
        self.add_entry(money, **details)

    def _copy_of_paypals(self, money):
        """None if it is left to a person."""
        who = self.random.choice(("plugin", "recorder", "person"))
        if who == "plugin" and money.reference not in self._copied_ids:
            self._copied_ids.append(money.reference)
            self.counts["paypal: copied by the plugin"] += 1
            return {"words": ""}
        if who == "recorder" and money.leg_id and not money.by_hand and money in self.told.confirmed:
            self.counts["paypal: copied by the recorder"] += 1
            words = mark(money.leg_id, money.reference)
            return {"note": money.refund_id, "words": words, "itemised": bool(money.goods)}
        return None

    def _show_outcomes(self):
        """A transaction that ends changes Shopify's order."""
        failed = [entry for entry in self.entries if entry.money.status == "failed"]
        if failed or any(entry.money.status != "pending" for entry in self._latest.pending):
            self._failed += failed
            self.entries[:] = [entry for entry in self.entries if entry not in failed]
            self.export()

    def export(self):
        self.now += timedelta(seconds=1)  # No two versions have one date.
        super().export()

    def publish(self, version):
        self._latest = replace(version, failed=tuple(self._failed), copied_ids=tuple(self._copied_ids))
        super().publish(self._latest)

    def _refresh(self, order_id):
        self.say(f"the ledger fetches {describe(self._latest)}")
        self.counts[f"{self.gateway}: refreshed"] += 1
        self.note_told(self._latest)
        self.save(adapter.record(self.state, self.record_of(self._latest), self.now, keep_terms=True))
        return "current"
