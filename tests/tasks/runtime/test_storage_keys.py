"""Cache keys keep the values of release 0.3.0, regardless of class and field names."""

from dataclasses import dataclass

import pytest

from cwsflow.conf.loading import load_settings
from cwsflow.conf.settings import ReadingSettings
from cwsflow.model.files.dictionary import Entry
from cwsflow.model.files.paths import S3Path
from cwsflow.tasks.corpus.parse import ParseOptions
from cwsflow.tasks.corpus.partitions import ScanOptions
from cwsflow.tasks.corpus.segment import SegmentOptions
from cwsflow.tasks.release.standards import StandardSettings
from cwsflow.tasks.runtime.storage import compute_cache_key
from cwsflow.tasks.training.adaptation import AdaptationSettings
from cwsflow.tasks.training.fast import StudentSettings
from cwsflow.tasks.training.teacher_labels import LabelSettings
from cwsflow.tasks.training.worker import TrainingSettings

SMOKE = load_settings("smoke")
READING = ReadingSettings(encoding="gbk")


@pytest.mark.parametrize(
    ("value", "expected_key"),
    [
        (S3Path("bucket/a.txt", 1, 2), "3058ea8a8586a3eb090c7ef64acdb038"),
        (ScanOptions(READING, 1, True, False, False), "b5197d7e86d45f215ccc2b1a4f538406"),
        (ScanOptions(READING, 1, False, True, False), "72f9f35e6202060f319abf04851ca29e"),
        (ParseOptions(READING, SMOKE.ngrams, "conllu"), "a15bcf5abb707468733fec16510d6aeb"),
        (
            SegmentOptions(READING, "jsonl", False, ["a", Entry("b", "force")], ("c",)),
            "c5aa4432543555b427d77fb136d5e66a",
        ),
        (StandardSettings(True, 4), "084e4e4c25985c8536f0de2e45096d01"),
        (LabelSettings(1, 2, 3.5, True), "5170b57482367859818fa8c4047d7c12"),
        (AdaptationSettings(1.5, 2.5, 3), "fa9f8758760099662b8ffe1380e78286"),
        (StudentSettings("fast", SMOKE.fast, 1, 2.5, 3), "8b93e567ef3313b6845546b33079ddfe"),
        (TrainingSettings("clnn", SMOKE.clnn, 1, 2, 3), "a51016c0bbdb81685e524e46578f621b"),
        (SMOKE.train_parser, "cd6c3d6d3d98fd53174d950fa23ddc59"),
    ],
)
def test_a_key_has_the_value_that_release_0_3_0_computed(value, expected_key):
    assert compute_cache_key(value) == expected_key


def test_to_key_must_include_every_field():
    @dataclass(frozen=True)
    class ExtendedSettings(StandardSettings):
        added_field: int

    with pytest.raises(TypeError, match="one entry for each field"):
        compute_cache_key(ExtendedSettings(True, 4, 1))
