import json
from itertools import product

import pytest
from support import SLOTS, make_corpus, write_corpus

import cwsflow
from cwsflow.cli import models as commands
from cwsflow.flows.nightly import nightly
from cwsflow.model.errors import InputError
from cwsflow.tasks.registry.client import Registry


def test_with_manual_promotion_a_passing_model_becomes_the_challenger(workspace, capsys):
    def run_nightly(*overrides):
        return nightly(preset="smoke", overrides=list(overrides), return_state=True)

    def get_aliases():
        capsys.readouterr()
        commands.list_models(as_json=True)
        return {
            alias: record["version"]
            for record in json.loads(capsys.readouterr().out)
            for alias in ("champion", "challenger")
            if record[alias]
        }

    (workspace.root / "config.yaml").write_text("nightly: {settle_seconds: 0, models: [fast]}")
    labeled_directory, manual_override = workspace.root / "inbox/labelled", "gate.promote=manual"
    write_corpus(labeled_directory / "news.txt", make_corpus(300))
    run_nightly()
    for seed in (1, 2):
        write_corpus(labeled_directory / f"{seed}.txt", make_corpus(300, seed))
        assert f"cwsflow models promote fast:{seed + 1}" in run_nightly(manual_override).message
    state = run_nightly(manual_override)
    assert state.name == "NothingNew" and "fast:3 still awaits" in state.message
    assert get_aliases() == {"champion": 1, "challenger": 3}
    assert cwsflow.load("fast@challenger").version == "fast:3"

    commands.promote("fast@challenger")
    assert get_aliases() == {"champion": 3}
    with pytest.raises(InputError, match="no version of fast awaits promotion"):
        cwsflow.load("fast@challenger")
    assert Registry(workspace).get_champion_record("fast").previous_champions == (1,)

    # A withdrawn correction takes its challenger with it, so that no later run inherits it.
    corrections_path = write_corpus(workspace.root / "inbox/corrections/a.txt", [["噬魂棒"]])
    assert "fast:4 awaits manual promotion" in run_nightly(manual_override).message
    corrections_path.write_bytes(b"")
    run_nightly(manual_override)
    assert get_aliases() == {"champion": 3}

    # These corrections join two words in most sentences, and so rewrite the dev labels.
    phrases = product(*(slot.split() for slot in SLOTS[4:7]))
    write_corpus(corrections_path, [[verb + particle, noun] for verb, particle, noun in phrases])
    state = run_nightly()
    assert "is held as the challenger: the corrections rewrite the labels of" in state.message
    assert get_aliases()["champion"] == 3

    # A changed gate setting repeats the run, which finds the same version.
    held_version = cwsflow.load("fast@challenger").version
    commands.reject("fast@challenger")
    state = run_nightly(manual_override)
    assert f"{held_version} is not promoted: a person has rejected" in state.message
    assert get_aliases() == {"champion": 3}
    commands.promote(held_version)
    write_corpus(labeled_directory / "3.txt", make_corpus(300, 3))
    assert " is the champion: " in run_nightly().message
