"""Cuts a history that breaks a promise down to the steps that matter, and tells it."""

import re

from tests.staff_simulation.history import plan, run


def shortest_story(seed, promise, connected=False):
    setting, steps = plan(seed, connected)
    while shorter := _without_a_step(setting, steps, promise, connected):
        steps = shorter
    story = "\n".join([f"Seed {seed}, {setting}", *run(setting, steps, connected).trace])
    return re.sub(r"(rf_[0-9a-f]{4})[0-9a-f]{20}", r"\1", story)


def _without_a_step(setting, steps, promise, connected):
    for index in reversed(range(len(steps))):
        shorter = steps[:index] + steps[index + 1 :]
        if promise in run(setting, shorter, connected).faults:
            return shorter
    return None
