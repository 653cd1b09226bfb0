"""The command line, the UI's form and a nightly run each have their own name for a parameter."""

import pickle
from importlib import import_module

import pytest
from support import make_corpus, write_corpus
from typer.main import get_command

from cwsflow.cli import app
from cwsflow.flows import parameter_names
from cwsflow.flows.parameter_names import FlowParameterFormatter
from cwsflow.model.errors import FileError, InputError, Parameter, format_option

FORM_FIELDS = frozenset({"train", "raw", "dictionary", "overrides"})


def get_flow(name):
    return getattr(import_module(f"cwsflow.flows.{name}"), name)


@pytest.mark.parametrize(
    ("parameter", "in_terminal", "in_form", "in_nightly_run"),
    [
        (Parameter("raw"), "--raw", "the field raw", "inbox/raw"),
        (Parameter("train"), "--train", "the field train", "inbox/labelled"),
        (Parameter("dictionary"), "--dict", "the field dictionary", "inbox/dictionary"),
        (Parameter("encoding"), "--encoding", *["the setting reading.encoding"] * 2),
        (
            Parameter("corpus_format", "plain"),
            "--corpus-format plain",
            *["the setting reading.corpus_format=plain"] * 2,
        ),
        (Parameter("overrides", "x=1"), "--set x=1", "the overrides entry x=1", "--set x=1"),
        (Parameter("config"), "--config", "--config", "--config"),
    ],
)
def test_a_parameter_is_named_for_the_interface(parameter, in_terminal, in_form, in_nightly_run):
    assert format_option(parameter) == in_terminal
    assert FlowParameterFormatter(frozenset(), reads_inbox=False)(parameter) == in_terminal
    assert FlowParameterFormatter(FORM_FIELDS, reads_inbox=False)(parameter) == in_form
    assert FlowParameterFormatter(frozenset(), reads_inbox=True)(parameter) == in_nightly_run


def test_an_error_keeps_its_fields_and_its_literal_text_through_pickle():
    error = FileError("a --raw b", 3, ("--raw {0} goes to ", Parameter("raw")), parameter="train")
    error.format_parameter = FlowParameterFormatter(FORM_FIELDS, reads_inbox=False)
    restored = pickle.loads(pickle.dumps(error))
    assert (restored.path, restored.line, restored.parameter) == ("a --raw b", 3, "train")
    assert (
        str(restored) == "a --raw b, line 3: --raw {0} goes to the field raw (in the field train)"
    )


@pytest.mark.parametrize(
    "name", ["retrain", "nightly", "experiment", "train_parser", "segment_corpus", "parse_corpus"]
)
def test_every_flow_parameter_maps_to_an_option_of_its_command(name):
    parameters = get_command(app).commands[name.replace("_", "-")].params
    options = {option for parameter in parameters for option in parameter.opts}
    options |= {
        (parameter.metavar or parameter.name).strip(".").upper() for parameter in parameters
    }
    assert {
        format_option(Parameter(field)) for field in get_flow(name).parameters.properties
    } <= options


VALID_ARGUMENTS = {
    "retrain": {"train": ["gold.txt"]},
    "nightly": {},
    "experiment": {"study": "study.yaml", "train": ["gold.txt"]},
    "train_parser": {"train": ["gold.txt"], "dev": ["gold.txt"], "output": "new"},
    "segment_corpus": {"path": "raw.txt", "output": "new"},
    "parse_corpus": {"paths": ["raw.txt"], "output": "new"},
}


@pytest.mark.parametrize(
    ("name", "arguments", "field"),
    [
        *(
            ("retrain", {field: ["absent"]}, field)
            for field in ("train", "dev", "test", "raw", "corrections", "dictionary")
        ),
        ("retrain", {"train": []}, "train"),
        ("retrain", {"models": []}, "models"),
        ("retrain", {"base": "absent"}, "base"),
        ("retrain", {"dev": ["raw.txt"]}, "dev"),
        ("retrain", {"overrides": ["seed"]}, "overrides"),
        ("nightly", {"overrides": ["parser_command=sh"]}, "overrides"),
        ("experiment", {"study": "absent"}, "study"),
        ("experiment", {"train": []}, "study"),
        ("experiment", {"test": ["absent"]}, "test"),
        ("experiment", {"variants": ["absent"]}, "variants"),
        ("train_parser", {}, "train"),
        ("train_parser", {"dev": []}, "dev"),
        ("train_parser", {"raw": ["absent"]}, "raw"),
        ("train_parser", {"output": "."}, "output"),
        ("segment_corpus", {"path": "absent"}, "path"),
        ("segment_corpus", {"path": "binary.txt"}, "path"),
        ("segment_corpus", {"output": "."}, "output"),
        ("segment_corpus", {"model": "absent"}, "model"),
        ("segment_corpus", {"dictionary": ["absent"]}, "dictionary"),
        ("segment_corpus", {"dictionary": ["gold.txt"], "dict_encoding": "x"}, "dict_encoding"),
        ("parse_corpus", {"paths": []}, "paths"),
        ("parse_corpus", {"paths": ["absent"]}, "paths"),
        ("parse_corpus", {"output": "."}, "output"),
    ],
)
def test_an_error_from_a_form_names_its_field(
    prefect, tmp_path, monkeypatch, name, arguments, field
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CWSFLOW_WORKSPACE", str(tmp_path / "workspace"))
    # test_service.py covers a run that a deployment starts.
    monkeypatch.setattr(parameter_names, "is_form_run", lambda: True)
    write_corpus(tmp_path / "gold.txt", make_corpus(20))
    write_corpus(tmp_path / "raw.txt", make_corpus(20), separator="")
    (tmp_path / "binary.txt").write_bytes(b"PK\x03\x04")
    (tmp_path / "study.yaml").write_text("corpora: {a: {train: absent}}\nvariants: [{name: a}]")

    state = get_flow(name)(**VALID_ARGUMENTS[name] | arguments, return_state=True)
    with pytest.raises(InputError) as raised:
        state.result()
    assert raised.value.parameter == field
    assert f"the field {field}" in state.message and " --" not in state.message
