"""A job that makes many calls stops waiting for a provider that has stalled, so the others get their turn."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from activities.providers import ProviderUnavailable, known

# Time, and not a count: a hundred closed accounts fail at once, and say nothing of the next one.
MAX_SECONDS_LOST = 120.0


class Patience:
    """For one run of a job. It counts what each provider's failures have taken since it last answered."""

    def __init__(self) -> None:
        self._lost: defaultdict[str, float] = defaultdict(float)

    @contextmanager
    def calling(self, provider: str) -> Iterator[None]:
        if self._lost[provider] > MAX_SECONDS_LOST:
            title = known.about(provider).title
            raise ProviderUnavailable(f"{title} was not asked, because it did not answer the calls before.")
        started = time.monotonic()
        try:
            yield
        except ProviderUnavailable:
            self._lost[provider] += time.monotonic() - started
            raise
        self._lost[provider] = 0
