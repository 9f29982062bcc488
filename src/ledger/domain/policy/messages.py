"""The words for customers: the built-in English, and the policy's own by locale."""

import tomllib
from collections.abc import Collection, Iterator, Mapping
from difflib import get_close_matches
from importlib.resources import files
from string import Formatter

from ledger.domain.common.errors import BadInput
from ledger.domain.common.locales import fallbacks, known_locale
from ledger.domain.common.money import show
from ledger.domain.common.values import require_unique
from ledger.domain.policy.rules import Policy

BUILT_IN: Mapping[str, str] = tomllib.loads(
    files("ledger.domain.policy").joinpath("default_messages.toml").read_text("utf-8")
)
_ENGLISH = "en"
_METHOD = "method_"


class Wording:
    """How the shop speaks to one customer. Pass an order's locale only if the order is theirs."""

    def __init__(self, policy: Policy | None = None, locale: str | None = None) -> None:
        default = policy.default_locale if policy else None
        tables = {_key(tag): texts for tag, texts in policy.messages.items()} if policy else {}
        tags = [*fallbacks(locale), *fallbacks(default), _ENGLISH]
        # English has every message, so an English order never falls back to the shop's other language.
        self._tables = [tables[tag] for tag in tags[: tags.index(_ENGLISH) + 1] if tag in tables]
        self.locale = known_locale(locale) or known_locale(default)

    def say(self, name: str, **values: object) -> str:
        return self._template(name, BUILT_IN[name]).format_map(values)

    def sum(self, amount: int, currency: str, refund_to: str | None = None) -> str:
        """A customer must never take store credit for money on their card."""
        shown = show(amount, currency, self.locale)
        if refund_to is None:
            return shown
        method = self._template(_METHOD + refund_to, refund_to.replace("_", " "))
        return self.say("amount_as_method", amount=shown, method=method)

    def _template(self, name: str, otherwise: str) -> str:
        return next((table[name] for table in self._tables if name in table), otherwise)


def check_messages(policy: Policy, methods: Collection[str]) -> None:
    """`methods` are those that the policy can refund to. Each may be given a name in each locale."""
    if policy.default_locale:
        _check_locale("default_locale", policy.default_locale)
    require_unique("messages", map(_key, policy.messages))
    known = {**BUILT_IN, **{_METHOD + method: "" for method in methods}}
    for tag, texts in policy.messages.items():
        _check_locale(f"messages.{tag}", tag)
        for name, text in texts.items():
            field = f"messages.{tag}.{name}"
            if name not in known:
                advice = "".join(f"; did you mean {near}?" for near in get_close_matches(name, known, n=1))
                raise BadInput(f"{field}: unknown message{advice}")
            _check_text(field, text, allowed=list(_placeholders(known[name])))


def _key(tag: str) -> str:
    return tag.lower().replace("_", "-")


def _check_locale(field: str, tag: str) -> None:
    if known_locale(tag) is None or _key(tag) not in fallbacks(tag):
        raise BadInput(f"{field}: {tag!r} is not a locale, such as de or de-AT")


def _check_text(field: str, text: str, allowed: list[str]) -> None:
    if not text.strip():
        raise BadInput(f"{field}: should not be empty")
    try:
        unknown = [each for each in _placeholders(text) if each not in allowed]
    except ValueError:
        raise BadInput(f"{field}: a brace is not matched; write {{{{ or }}}} to show one") from None
    if unknown:
        raise BadInput(
            f"{field}: unknown placeholder {unknown[0][:60]}; this message has {', '.join(allowed) or 'none'}"
        )


def _placeholders(text: str) -> Iterator[str]:
    """Each is given whole, so that {amount.real}, {amount!r} and {amount:>9} are not taken for {amount}."""
    for _, name, layout, conversion in Formatter().parse(text):
        if name is not None:
            yield (
                "{" + name + (f"!{conversion}" if conversion else "") + (f":{layout}" if layout else "") + "}"
            )
