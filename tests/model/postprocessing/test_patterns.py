import time

import pytest
from segmenter_support import get_constant_segmenter


@pytest.mark.parametrize(
    "unit",
    ["a.", "1.", "1_", "_", "a@", "1-", "12:", "www.(", "a://", "a_@", "A.b", "a山", "c#", "1,"],
)
def test_no_pattern_takes_quadratic_time(unit):
    for segmenter in map(get_constant_segmenter, (True, False)):
        start = time.process_time()
        segmenter.spans(unit * 300_000)
        # Linear matching takes hundredths of a second, and quadratic matching takes minutes.
        assert time.process_time() - start < 3
