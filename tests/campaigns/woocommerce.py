"""Reads WooCommerce's orders, completes each, returns everything, and compares the refunds with its total.

Usage: python -m tests.campaigns.woocommerce FILE
"""

import sys
from decimal import ROUND_HALF_UP, Decimal
from pathlib import Path

from ledger.domain.common.errors import BadInput
from ledger.domain.common.money import exponent
from refund_ledger.inputs.files import read_objects
from refund_ledger.shops import to_record
from tests.shops.exports import returning_everything

# The dates are moved to just before the in-memory shop's clock, so that every window is open.
DATES = dict.fromkeys(("date_created_gmt", "date_modified_gmt", "date_completed_gmt"), "2026-12-09T10:00:00")


def is_refused(order):
    try:
        to_record("woocommerce", order)
    except BadInput:
        return True
    return False


def main(path):
    orders = read_objects(path)
    read = exact = caught = 0
    for order in orders:
        try:
            to_record("woocommerce", order)
            completed = to_record("woocommerce", order | DATES | {"status": "completed"})
        except BadInput as error:
            print(f"Order {order.get('id')}: {error}")
            continue
        read += 1
        total = Decimal(order["total"])
        expected = int(total.scaleb(exponent(order["currency"])).to_integral_value(ROUND_HALF_UP))
        if (paid := returning_everything(completed)) == expected:
            exact += 1
        else:
            print(f"Order {order['id']}: paid {paid} of {expected}")
        # Three of the last digit that the shop shows, or of the currency's if that is coarser.
        error = 3 * Decimal(1).scaleb(max(total.as_tuple().exponent, -exponent(order["currency"])))
        caught += all(is_refused(order | {"total": str(total + each)}) for each in (error, -error))
    print(f"{len(orders)} orders: {read} read, {exact} paid their total, {caught} refused with a wrong total")
    return 0 if len(orders) == read == exact == caught else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
