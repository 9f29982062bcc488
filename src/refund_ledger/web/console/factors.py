"""The classifier's factors in plain words."""

from ledger.domain.common.money import show
from ledger.domain.requests.scoring import Profile, features


def describe_factor(name: str, profile: Profile) -> str:
    """With this case's own value: "evidence given" alone would not say whether any was."""
    share = features(profile)["share of the order"]
    values = {
        "amount": show(profile.amount, profile.currency),
        "share of the order": f"{share:.0%}",
        "earlier refunds on the order": "yes" if profile.cumulative > profile.amount else "no",
        "units": profile.units,
        "evidence given": "yes" if profile.evidence else "no",
        "days since purchase": profile.days_since_purchase,
        "days since delivery": profile.days_in_window,
        "recent auto refunds": profile.recent_auto_refunds,
        "strikes": profile.strikes,
    }
    return f"{name}: {values[name]}" if name in values else name.replace(" ", ": ", 1)
