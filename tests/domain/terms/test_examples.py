from pathlib import Path

import pytest

from refund_ledger.inputs.files import read_policy
from refund_ledger.inputs.policy_cases import run_cases

EXAMPLES = Path(__file__).parents[3] / "examples" / "policies"


@pytest.mark.parametrize(("name", "count"), [("united-states", 16), ("european-withdrawal", 8)])
def test_each_case_of_an_example_policy_passes(name, count):
    _, policy = read_policy(EXAMPLES / f"{name}.toml")
    results = list(run_cases(policy, EXAMPLES / f"{name}.jsonl"))
    assert ([(each.name, each.differences) for each in results if not each.passed], len(results)) == (
        [],
        count,
    )
