"""Aliases resolve to the same versions through the registry's index as through MLflow."""

import pytest
from registered import add_version, create_registry

from cwsflow.tasks.data.inbox import NightlyState
from cwsflow.tasks.registry.aliases import (
    find_models,
    find_valid_champions,
    list_reminders,
    restore_deleted_champions,
)


@pytest.mark.parametrize("is_index_current", [True, False])
def test_aliases_and_pins_are_read_with_or_without_the_index(bundles, tmp_path, is_index_current):
    writer = create_registry(tmp_path)
    champion, challenger = (add_version(writer, bundles["fast"], key) for key in "ab")
    writer.promote_version(champion)
    writer.promote_version(challenger)
    writer.roll_back_champion("fast")
    writer.set_challenger(challenger, [])
    if not is_index_current:
        (tmp_path / "mlflow.index.json").unlink()
    reader = create_registry(tmp_path)
    (model,) = find_models(reader).values()
    assert (model.champion, model.challenger) == (champion, challenger)
    pin_reminder, challenger_reminder = list_reminders(reader)
    assert pin_reminder.startswith("fast:1 is pinned")
    assert pin_reminder.endswith("run `cwsflow models promote fast:1`.")
    assert challenger_reminder == "fast:2 still awaits `cwsflow models promote fast:2`."
    assert ("client" not in vars(reader)) == is_index_current


def test_an_alias_that_was_deleted_in_mlflow_is_restored(bundles, tmp_path):
    registry = create_registry(tmp_path)
    registry.promote_version(add_version(registry, bundles["fast"], "a"))
    registry.client.delete_registered_model_alias("fast", "champion")
    NightlyState("input key", {"labelled/a.txt": "digest"}).save_state(registry.workspace)
    (message,) = restore_deleted_champions(registry)
    assert message.startswith("The alias fast@champion was deleted in MLflow, so fast:1 became")
    assert find_models(registry)["fast"].aliases == {"champion": 1}
    # If this run now fails, the next one restores nothing. It trains because no key can match.
    assert restore_deleted_champions(registry) == []
    state = NightlyState.load_state(registry.workspace)
    assert state == NightlyState("", {"labelled/a.txt": "digest"})


def test_a_corrupt_champion_is_skipped(bundles, tmp_path):
    registry = create_registry(tmp_path)
    registry.promote_version(version := add_version(registry, bundles["fast"], "a"))
    assert version.run_id in next(find_valid_champions(registry)).store.uri
    (tmp_path / "models" / version.run_id / "artifacts" / "learnt.parquet").unlink()
    assert list(find_valid_champions(registry)) == []
