"""What a customer's words can signal. A signal can raise a tier or call a person, and nothing else."""

from collections.abc import Iterable

from ledger.domain.policy.phrases import find, words
from ledger.domain.policy.rules import Screening

SUSPICIOUS = frozenset({"injection", "off_topic"})
THREATS = frozenset({"chargeback", "legal"})
# Somebody may have been hurt.
URGENT = ("safety", "medical")
# Not a phrase list: it marks a conversation that has been handed to a person for any reason.
HANDED_OFF = "handed_off"
# The model did not read all of the words. It opens no case, or an outage would hand off every conversation.
SCREENING_FAILED = "screening_failed"


def screen(text: str, screening: Screening) -> tuple[str, ...]:
    text_words = words(text)
    return tuple(signal for signal, phrases in screening if find(text_words, phrases))


def calling_for_a_person(signals: Iterable[str]) -> list[str]:
    return most_urgent_first(signal for signal in signals if signal not in {*SUSPICIOUS, SCREENING_FAILED})


def most_urgent_first(signals: Iterable[str]) -> list[str]:
    return sorted(signals, key=lambda signal: URGENT.index(signal) if signal in URGENT else len(URGENT))
