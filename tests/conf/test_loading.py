import traceback

import pytest
from pydantic import SecretStr

from cwsflow.conf.loading import load_settings, read_notification_urls
from cwsflow.model.errors import InputError


def test_later_layers_override_only_the_keys_that_they_set(tmp_path):
    (tmp_path / "a.yaml").write_text("seed: 1\nhgnseg: {train: {epochs: 7}}\n")
    settings = load_settings("quick", [tmp_path / "a.yaml"], ["seed=2", "parser=none"])
    assert (settings.seed, settings.parser, settings.hgnseg.train.epochs) == (2, "none", 7)
    assert settings.hgnseg.train.batch_characters == 640
    assert load_settings("gpu").clnn.width == 512


def test_only_a_config_file_can_set_parser_command():
    with pytest.raises(InputError, match="only in a config file"):
        load_settings(overrides=["parser_command=sh"])


@pytest.mark.parametrize("value", ["[json://TOKEN]", "json://TOKEN"])
def test_notification_urls_are_hidden_in_the_settings(tmp_path, value):
    (path := tmp_path / "a.yaml").write_text(f"nightly:\n  notify: {value}\n")
    settings = load_settings(files=[path])
    assert settings.nightly.notify == read_notification_urls([path]) == (SecretStr("json://TOKEN"),)
    assert "TOKEN" not in f"{settings!r} {settings.model_dump()} {settings.model_dump_json()}"


@pytest.mark.parametrize(
    ("config", "override"),
    [
        ("", "nightly.notify=json://TOKEN"),
        ("", "nightly.notfy=json://TOKEN"),
        ("", "json://TOKEN"),
        ("", "json://host?key=TOKEN"),
        ("nightly: {notfy: [json://TOKEN]}", "seed=1"),
        ("nightly: {notify: json://a, json://TOKEN}", "seed=1"),
        ("nightly: {notify: [{url: json://TOKEN}]}", "seed=1"),
        ("nightly: {notify: [json://TOKEN}", "seed=1"),
    ],
)
def test_an_error_does_not_quote_a_notification_url(tmp_path, config, override):
    (path := tmp_path / "a.yaml").write_text(config)
    with pytest.raises(InputError) as error:
        load_settings(files=[path], overrides=[override])
    assert "TOKEN" not in "".join(traceback.format_exception(error.value))
