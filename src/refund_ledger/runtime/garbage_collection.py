"""Python's collector of cycles, set for a process that runs for weeks."""

import gc

# The default is reached within one refund, whose objects then count as old because they are still in use.
YOUNG_OBJECTS = 20_000


def settle_in() -> None:
    """Call it once a service has started. Each full collection would stop every thread to go through the
    imported modules again, and they never become garbage.
    """
    gc.collect()
    gc.freeze()
    gc.set_threshold(YOUNG_OBJECTS)
