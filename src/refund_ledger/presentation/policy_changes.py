"""What differs between two policies, in the shop's words."""

from collections.abc import Iterator
from difflib import unified_diff
from typing import NamedTuple

from ledger.domain.decisions.promotion_losses import Loss, losses
from ledger.domain.policy.rules import Policy
from refund_ledger.presentation.policy_outline import (
    Section,
    Setting,
    describe_level,
    describe_segment,
    outline,
)


class Difference(NamedTuple):
    """`old` is None for what was added, and `new` for what was removed."""

    section: str
    label: str | None
    old: str | None
    new: str | None


def differences(old: Policy, new: Policy) -> list[Difference]:
    before, after = ({(each.kind, each.name): each for each in outline(policy)} for policy in (old, new))
    found = []
    for key, section in (before | after).items():
        if key not in before:
            found.append(Difference(section.title, None, None, _summary(section)))
        elif key not in after:
            found.append(Difference(section.title, None, _summary(section), None))
        else:
            found += _within(before[key], section)
    return [*found, *_reordering(old, new)]


def changed_lines(old: str, new: str) -> list[str]:
    """Of two files, for what words leave out, such as a comment or a spelling."""
    lines = list(unified_diff(old.strip().splitlines(), new.strip().splitlines(), n=2, lineterm=""))
    return ["…" if line.startswith("@@") else line for line in lines[3:]]  # The first three are headings.


def promotion_warnings(old: Policy, new: Policy) -> list[str]:
    return [_describe_loss(loss) for loss in losses(old, new)]


def _summary(section: Section) -> str:
    return " ".join(f"{each.label}: {each.text.rstrip('.')}." for each in section.settings if each.is_shown)


def _within(old: Section, new: Section) -> Iterator[Difference]:
    before, after = ({each.label: each for each in section.settings} for section in (old, new))
    for label in before | after:
        was, becomes = (
            _beside(before.get(label), after.get(label)),
            _beside(after.get(label), before.get(label)),
        )
        if was != becomes:
            yield Difference(new.title, label, was, becomes)


def _beside(setting: Setting | None, other: Setting | None) -> str | None:
    """Of a list of phrases, only those that the other lacks."""
    if setting is None:
        return None
    if setting.phrases is None or other is None:
        return setting.text
    return ", ".join(f"“{each}”" for each in sorted({*setting.phrases} - {*(other.phrases or ())})) or None


def _reordering(old: Policy, new: Policy) -> Iterator[Difference]:
    shared = {rule.name for rule in old.rules} & {rule.name for rule in new.rules}
    was, becomes = ([rule.name for rule in policy.rules if rule.name in shared] for policy in (old, new))
    if was != becomes:
        yield Difference(
            "Rules", "Their order, in which a later one wins", "; ".join(was), "; ".join(becomes)
        )


def _describe_loss(loss: Loss) -> str:
    was, becomes = (describe_level(level, loss.segment.currency) for level in (loss.was, loss.becomes))
    how = "dropped" if loss.is_dropped else "narrowed"
    where = f" where the rule “{loss.rule}” applies" if loss.rule else ""
    segment = describe_segment(loss.segment)
    return f"The promotion of {segment} is {how}{where}. Before: {was}. After: {becomes}"
