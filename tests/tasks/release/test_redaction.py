import pytest

from cwsflow.model.scoring.segmentation import Segmentation
from cwsflow.tasks.release.redaction import mask_message, mask_segmentation


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("打 13812345678 或 写 给 li@ab.cn", "打 ••••••••••• 或 写 给 ••@••.••"),
        ("打 138 123 456 78 找 li @ ab . cn", "打 ••• ••• ••• •• 找 •• @ •• . ••"),
        ("幺三九八七六五四三二一", "•••••••••••"),
        ("1998年 买 3.5 斤 iPhone", "1998年 买 3.5 斤 iPhone"),
    ],
)
def test_personal_data_is_masked_however_it_is_segmented(words, expected):
    assert mask_segmentation(Segmentation(words.split())) == expected


def test_a_message_keeps_its_scores_paths_and_references():
    message = "fast@challenger: 97.75 on 1,200,000 of 199801.txt, 20270109-020000-nightly.log"
    assert mask_message(f"{message} 2027-01-09-020000-12345678.html").count("•") == 0
    assert mask_message("a rule produces 138-1234-5678, 找li@ab.cn") == (
        "a rule produces •••-••••-••••, 找••@••.••"
    )
