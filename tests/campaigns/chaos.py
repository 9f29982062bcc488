"""Refunds on the real stack with two workers, while everything is killed and the providers misbehave.

Usage: python -m tests.campaigns.chaos REFUNDS [SEED] [shopify|paypal|woocommerce]
"""

import asyncio
import sys
import tempfile
import time
from pathlib import Path

from refund_ledger.runtime.database import open_ledger
from tests.campaigns.chaos_connected import ConnectedCampaign
from tests.campaigns.chaos_rig import rig_in
from tests.campaigns.chaos_storm import Campaign


def main(refunds, seed=0, service=None):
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
