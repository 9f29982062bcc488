"""The console's Finance page has the same lines as the close."""

import re

from tests.console.conftest import dead_address, serve, site  # noqa: F401


def test_it_shows_each_providers_line_and_what_only_the_shop_lists(site, shop):  # noqa: F811
    shop.add_order(refunds=[{"reference": "cash", "amount": 2000}])
    shop.stripe.refund_in_dashboard("pi_1001", 1200)
    shop.stripe.open_dispute("pi_1001", 4500, "lost")
    shop.catch_up()

    providers, listed = site.sign_in("senior").get("/finance").text.split("Listed only by the shop")

    assert re.findall(r"\$([0-9.]+)", providers) == ["0.00", "12.00", "0.00", "45.00", "57.00"]
    assert re.findall(r"\$([0-9.]+)", listed) == ["8.00", "12.00"]
