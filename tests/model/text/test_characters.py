"""The table of character flags."""

import sys

import numpy as np

from cwsflow.model.text.characters import SPACE, get_character_flags


def test_the_space_flag_matches_str_isspace():
    expected = [code for code in range(sys.maxunicode + 1) if chr(code).isspace()]
    assert np.flatnonzero(get_character_flags() & SPACE).tolist() == expected
