"""What releases assumed before providers stated their traits. Events of that time do not record it.

Old streams derive their bookings from this, so it never changes and no new provider is added to it.
"""

from collections.abc import Mapping

from ledger.domain.orders.provider import Traits

ASSUMED_TRAITS: Mapping[str, Traits] = {"stripe": Traits(lists_every_refund=True, own_payments_only=True)}
