"""Common words with Latin and Chinese characters, such as U盘.

A model receives every letter as `a`, so it cannot tell U盘 from a letter that labels a noun.
"""

from collections.abc import Iterator

import numpy as np

from ..native.kernels import internal_kernel, signed
from ..text.matching import ABSENT, ROOT, descend_trie, get_child_node, look_up_node
from .boundary_flags import BEGIN, INSIDE, insert_boundary, is_continuation
from .contexts import MIXED_WORD_KEY, build_key
from .normalization import normalize_text

# A letter that only labels a noun, as in A股, B组 and C级, is a separate word in most standards.
_MIXED_WORDS = (
    "U盘 U盾 C盘 D盘 E盘 F盘 T恤 T恤衫 T台 T型台 B超 B站 A站 C位 C罗 X光 X光片 X光机 X射线 "
    "K线 K线图 K歌 K金 K粉 P图 V领 Q版 Q弹 Q币 N久 e人 i人 γ射线 β射线 α射线 AA制 IC卡 SD卡 TF卡 "
    "SIM卡 BP机 BB机 POS机 ATM机 PC机 pH值 QQ号 QQ群 UP主 POLO衫 BB霜 OK绷 OK镜 4S店 "
    "卡拉OK 阿Q 大V 维C 唱K 打call 哆啦A梦"
)
_MAX_AFFIX_LENGTH = 2


def generate_mixed_word_keys() -> Iterator[str]:
    return (build_key(MIXED_WORD_KEY, word) for word in normalize_text(_MIXED_WORDS).split())


@internal_kernel
def join_mixed_word(
    contexts: np.ndarray,
    lexicon: np.ndarray,
    normalized: np.ndarray,
    boundaries: np.ndarray,
    latin_start: int,
    latin_end: int,
) -> None:
    """Make the longest listed word around the Latin span a token, if that splits no known word."""
    for start in range(max(0, latin_start - _MAX_AFFIX_LENGTH), latin_start + 1):
        node = get_child_node(ROOT, signed(MIXED_WORD_KEY))
        node = descend_trie(node, normalized, start, latin_end)
        value, has_longer_word = look_up_node(contexts, node)
        if value == ABSENT and not has_longer_word:
            continue
        for end in range(
            min(latin_end + _MAX_AFFIX_LENGTH, len(normalized) - 1), latin_end - 1, -1
        ):
            value = look_up_node(contexts, descend_trie(node, normalized, latin_end, end))[0]
            if value != ABSENT and _join_span(lexicon, normalized, boundaries, start, end):
                return


@internal_kernel
def _join_span(
    lexicon: np.ndarray, normalized: np.ndarray, boundaries: np.ndarray, start: int, end: int
) -> bool:
    """Return False if an edge of the span is inside a training word, as in B超过A and C位于北面."""
    for position in (start, end):
        if is_continuation(boundaries, position):
            word_start, word_end = position - 1, position + 1
            while boundaries[word_start] == INSIDE:
                word_start -= 1
            while boundaries[word_end] == INSIDE:
                word_end += 1
            cost = look_up_node(lexicon, descend_trie(ROOT, normalized, word_start, word_end))[0]
            if boundaries[position] != INSIDE or cost != ABSENT:
                return False
    insert_boundary(boundaries, start)
    for position in range(start + 1, end):
        if boundaries[position] == BEGIN:
            boundaries[position] = INSIDE
    insert_boundary(boundaries, end)
    return True
