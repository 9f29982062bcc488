"""Workflows that an earlier release started must keep running. `make histories` saves this version's."""

from pathlib import Path

import pytest
from temporalio.client import WorkflowHistory
from temporalio.worker import Replayer

from refund_ledger.wiring import WORKFLOWS

FOLDER = Path(__file__).parent / "histories"
HISTORIES = sorted(FOLDER.rglob("*.json"))


def load(path):
    return WorkflowHistory.from_json(path.stem, path.read_text())


@pytest.mark.parametrize("path", HISTORIES, ids=lambda path: str(path.relative_to(FOLDER).with_suffix("")))
async def test_a_saved_history_replays(path):
    result = await Replayer(workflows=WORKFLOWS).replay_workflow(load(path), raise_on_replay_failure=False)

    assert result.replay_failure is None


def test_every_workflow_has_a_saved_history():
    saved = {
        load(path).events[0].workflow_execution_started_event_attributes.workflow_type.name
        for path in HISTORIES
    }

    assert saved == {workflow.__name__ for workflow in WORKFLOWS}


def test_continue_as_new_has_a_saved_history():
    endings = [load(path).events[-1] for path in HISTORIES]

    assert any(event.HasField("workflow_execution_continued_as_new_event_attributes") for event in endings)
