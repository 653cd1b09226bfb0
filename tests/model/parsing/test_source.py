import shutil

from cwsflow.model.parsing.source import BUNDLED_PARSER_DIRECTORY, locate_parser


def test_parses_are_keyed_on_weights_not_names(tmp_path):
    directory = shutil.copytree(BUNDLED_PARSER_DIRECTORY, tmp_path / "renamed")
    assert locate_parser(str(directory)).source == locate_parser("bundled").source
    (directory / "pytorch_model.bin").write_bytes(b"other")
    assert locate_parser(str(directory)).source != locate_parser("bundled").source
