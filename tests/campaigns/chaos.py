"""Refunds on the real stack with two workers, while processes are killed or frozen and providers misbehave.

Usage: python -m tests.campaigns.chaos REFUNDS [SEED] [shopify|paypal|woocommerce]
"""

import asyncio
import logging
import sys
import tempfile
import time
from pathlib import Path

from refund_ledger.runtime.database import open_ledger
from tests.campaigns.chaos_connected import ConnectedCampaign
from tests.campaigns.chaos_rig import rig_in
from tests.campaigns.chaos_storm import Campaign


def main(refunds, seed=0, service=None):
    # Temporal's SDK leaves one such future behind for each update-with-start that an agent gives up on.
    logging.getLogger("asyncio").addFilter(lambda line: "Future exception was never" not in line.getMessage())
    started = time.monotonic()
    with tempfile.TemporaryDirectory() as folder, rig_in(Path(folder), service, seed) as rig:
        print(f"Seed {seed}. It fixes the choices; the timing of processes is not repeatable.")
        campaign = (ConnectedCampaign if service else Campaign)(rig, refunds, seed)
        with open_ledger(rig.settings) as ledger:
            campaign.stock(ledger)
        asyncio.run(campaign.storm())
        with open_ledger(rig.settings) as ledger:
            campaign.calm(ledger)
            campaign.check(ledger)
    print(f"Took {time.monotonic() - started:.0f} s.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:3]), *sys.argv[3:])
