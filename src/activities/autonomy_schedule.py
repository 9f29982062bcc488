"""The scheduled side of autonomy: each day it draws audits, and watches for trouble."""

from datetime import timedelta

from temporalio import activity

from activities import messages
from ledger.autonomy import audits, demotion
from ledger.autonomy.classifier import service as classifier
from ledger.services import Ledger

# Any Temporal client can start a draw. Without this, it could flood the auditors with minimum samples.
SHORTEST_GAP_BETWEEN_DRAWS = timedelta(hours=20)


class AutonomySchedule:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    @activity.defn(name=messages.DRAW_AUDITS)
    def draw_audits(self) -> int:
        """Returns how many refunds it drew."""
        return audits.draw(self._ledger, SHORTEST_GAP_BETWEEN_DRAWS, self._ledger.store.skipping()).drawn

    @activity.defn(name=messages.WATCH)
    def watch(self) -> int:
        """Returns how many categories it demoted."""
        demotions = demotion.watch(self._ledger)
        classifier.narrow(self._ledger)
        classifier.watch(self._ledger)
        return len(demotions)
