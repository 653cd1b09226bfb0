import sys

from support import EXTERNAL_PARSER_SCRIPT, create_run

from cwsflow.tasks.release.evaluation import DistributedSegmenter


class ExternalParserModelStub:
    """The members of `StoredModel` from which `segment_texts` computes its cache key."""

    def __init__(self, store):
        self.store = store

    def read_manifest(self):
        return {"model": "hgnseg", "crc32": {}, "parser": {"kind": "command"}}


def test_the_segmentation_cache_key_depends_on_the_external_parser(tmp_path):
    runtime, script_path = create_run(tmp_path).runtime, tmp_path / "parser.py"
    segmenter = DistributedSegmenter(runtime, (sys.executable, str(script_path)))
    for script, expected_directory_count in (
        (EXTERNAL_PARSER_SCRIPT, 1),
        (EXTERNAL_PARSER_SCRIPT, 1),
        (f"{EXTERNAL_PARSER_SCRIPT}# modified", 2),
    ):
        script_path.write_text(script, "utf-8")
        segmenter.segment_texts("Score", ExternalParserModelStub(runtime.store), [])
        assert len(runtime.used_paths) == expected_directory_count
