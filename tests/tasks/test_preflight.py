import shutil

from cwsflow.conf.loading import load_settings
from cwsflow.model.parsing.source import BUNDLED_PARSER_DIRECTORY
from cwsflow.tasks.preflight import compute_pretrained_digests


def test_the_digests_change_with_the_weights_of_the_parser_and_the_encoder(tmp_path):
    parser_directory, encoder_directory = (
        shutil.copytree(BUNDLED_PARSER_DIRECTORY, tmp_path / name) for name in ("parser", "encoder")
    )
    settings = load_settings(
        overrides=[f"parser={parser_directory}", f"hgnseg.encoder={encoder_directory}"]
    )
    previous_digests = [compute_pretrained_digests(settings, ["hgnseg"])]
    for directory in (parser_directory, encoder_directory):
        (directory / "pytorch_model.bin").write_bytes(b"new weights")
        digests = compute_pretrained_digests(settings, ["hgnseg"])
        assert digests not in previous_digests
        previous_digests.append(digests)
