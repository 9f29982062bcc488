"""The worker's timers that can be set. The policy has its own, and the rules fix the rest."""

from dataclasses import dataclass
from datetime import timedelta


@dataclass(frozen=True)
class Timing:
    first_retry: timedelta = timedelta(seconds=2)
    provider_timeout: timedelta = timedelta(seconds=20)
    sweep_every: timedelta = timedelta(minutes=1)
    sync_every: timedelta = timedelta(minutes=15)

    @property
    def attempt_timeout(self) -> timedelta:
        """Room for a leg's reads and its send. A slower attempt overlaps the next, which is safe."""
        return self.provider_timeout * 5
