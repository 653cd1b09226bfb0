"""Numbers in the model's input: which character is not their unit, and Chinese numerals.

A model receives every digit as 0, so it cannot tell the day in 12日 from the order number in
7788日期. These rules read the digits, and run before the model, so that it also segments the text
after the number correctly.
"""

import re
from collections import Counter
from collections.abc import Iterator

import numpy as np

from ..native.kernels import inline_kernel, internal_kernel, signed
from ..text.characters import ALPHANUMERIC, DIGIT, LETTER, SPACE
from ..text.matching import ABSENT, ROOT, get_child_node, look_up_node
from ..text.packing import SPACE_CODE
from .contexts import (
    ANY_CHARACTER,
    LABEL_KEY,
    UNIT_KEY,
    UNKNOWN_CHARACTER_COST,
    build_key,
    look_up_context,
)
from .normalization import DETACHED, IN_GRAPHEME, SYMBOL

# A number above its unit's value is not a date or a time.
_MAX_VALUES_BY_UNIT = {"年": 2999, "月": 12, "日": 31, "时": 24, "点": 24, "分": 60, "秒": 60}
_ANY_VALUE = 1 << 40
_MAX_VALUES_BY_UNIT |= dict.fromkeys("多余", _ANY_VALUE)
_NUMBER_WITH_UNIT = re.compile(rf"^(\d+)([{''.join(_MAX_VALUES_BY_UNIT)}])(.?)", re.MULTILINE)
# A corpus joins a unit to numbers of any value if this many training words exceed the unit's value.
_MIN_EXCEPTION_COUNT = 5
_LABELS = (
    "型号 编号 工号 单号 订单 账号 帐号 学号 卡号 房号 货号 序号 批号 尾号 证号 座号 车号 款号 "
    "机号 件号 牌号 票号 户号 代号 号码 编码 代码 密码 条码 证码 件码 邮编 房间 车牌 分机 端口 版本"
)
_LABEL_SEPARATORS = tuple(map(ord, " :是为"))
_NUMBER_SEPARATORS = tuple(map(ord, ".,:/-"))
_NUMBER_SIGN, _ZERO, _NINE, _YEAR = map(ord, "#09年")
_MAX_WORD_LENGTH = 4
# After a possible date, a word must be this much cheaper than its remaining characters as words.
_MIN_COST_SAVING = 30
_NO_WORD = -1 << 40

# The characters at which `protect_numeral` must be called. Each is a numeral in some contexts.
NUMERAL_TRIGGERS = "〇○零壹贰貳叁叄肆伍陆陸柒捌玖拾佰仟"
_ZEROS = tuple(map(ord, "〇○零"))
_CHINESE_DIGITS = tuple(map(ord, "〇○零一二三四五六七八九"))
_CAPITALS = tuple(map(ord, "零壹贰叁叄肆伍陆柒捌玖拾佰仟万亿"))
_UNAMBIGUOUS_CAPITALS = tuple(map(ord, "壹贰叁叄柒捌玖佰仟"))
_CURRENCY_UNITS = tuple(map(ord, "元圆角"))
_IDEOGRAPHIC_ZERO, _WRITTEN_ZERO, _SEVEN, _EIGHT = map(ord, "〇零七八")
_YEAR_LENGTH = 4


def generate_number_keys(words: str) -> Iterator[tuple[str, int]]:
    """Yield the keys of units and labels. `words` has a normalised training word on each line."""
    exception_counts = Counter[str]()
    for digits, unit, following in _NUMBER_WITH_UNIT.findall(words):
        if not following:
            # A private word's digits are masked, so only its length shows that it is too high.
            is_exception = len(digits) > _YEAR_LENGTH or int(digits) > _MAX_VALUES_BY_UNIT[unit]
            exception_counts[unit] += is_exception
        elif not following.isdigit():  # as in 100日元, if that is one word
            yield build_key(UNIT_KEY, unit, following, ANY_CHARACTER), _ANY_VALUE
    for unit, max_value in _MAX_VALUES_BY_UNIT.items():
        value = _ANY_VALUE if exception_counts[unit] >= _MIN_EXCEPTION_COUNT else max_value
        yield build_key(UNIT_KEY, unit, ANY_CHARACTER, ANY_CHARACTER), value
    for label in _LABELS.split():
        yield build_key(LABEL_KEY, label, ANY_CHARACTER), 0


@internal_kernel
def detach_false_unit(
    contexts: np.ndarray,
    lexicon: np.ndarray,
    normalized: np.ndarray,
    model_input: np.ndarray,
    classes: np.ndarray,
    start: int,
    end: int,
) -> None:
    """If the next character is not the unit of the digits in the span, make it begin a word."""
    if classes[end] & (SPACE | ALPHANUMERIC | SYMBOL):
        return
    unit, following = normalized[end], normalized[end + 1]
    max_value = look_up_context(contexts, UNIT_KEY, unit, ANY_CHARACTER, ANY_CHARACTER)
    if (
        max_value == ABSENT
        or (normalized[start - 1] in _NUMBER_SEPARATORS and classes[start - 2] & DIGIT)
        or look_up_context(contexts, UNIT_KEY, unit, following, ANY_CHARACTER) != ABSENT
    ):
        return
    if _parse_value(normalized, start, end) <= max_value:
        saving = _compute_word_saving(lexicon, normalized, end)
        if saving == _NO_WORD or (
            saving < _MIN_COST_SAVING and not _is_identifier(contexts, normalized, classes, start)
        ):
            return
    # For a model, a space ends the text. The rules then join the last digit to the others again.
    model_input[end - 1] = SPACE_CODE
    classes[end - 1] |= DETACHED
    classes[end] |= DETACHED


@inline_kernel
def _parse_value(normalized: np.ndarray, start: int, end: int) -> int:
    value = 0
    for position in range(start, end):
        digit = signed(normalized[position]) - _ZERO if normalized[position] <= _NINE else 0
        value = min(10 * value + digit, _ANY_VALUE)
    return value


@inline_kernel
def _is_identifier(
    contexts: np.ndarray, normalized: np.ndarray, classes: np.ndarray, start: int
) -> bool:
    """Test whether the digits at `start` follow a letter, a number sign or a label such as 型号."""
    if classes[start - 1] & LETTER or normalized[start - 1] == _NUMBER_SIGN:
        return True
    end = start - (normalized[start - 1] in _LABEL_SEPARATORS)
    first, second = normalized[end - 2], normalized[end - 1]
    return end > 1 and look_up_context(contexts, LABEL_KEY, first, second, ANY_CHARACTER) != ABSENT


@inline_kernel
def _compute_word_saving(lexicon: np.ndarray, normalized: np.ndarray, start: int) -> int:
    """Return by how much a training word at `start` is cheaper than its other characters alone.

    A word does not count if one from the next character is at least as long: 产量 rules out 年产量.
    The result is _NO_WORD if no word counts.
    """
    word_node, rest_node = get_child_node(ROOT, normalized[start]), ROOT
    saving, character_cost_sum = _NO_WORD, 0
    for position in range(start + 1, min(start + _MAX_WORD_LENGTH, len(normalized))):
        code = normalized[position]
        word_node, rest_node = get_child_node(word_node, code), get_child_node(rest_node, code)
        word_cost, has_longer_word = look_up_node(lexicon, word_node)
        if saving == _NO_WORD and word_cost == ABSENT and not has_longer_word:
            break
        character_cost = look_up_node(lexicon, get_child_node(ROOT, code))[0]
        character_cost_sum += UNKNOWN_CHARACTER_COST if character_cost == ABSENT else character_cost
        if position > start + 1 and look_up_node(lexicon, rest_node)[0] != ABSENT:
            saving = _NO_WORD
        elif word_cost != ABSENT:
            saving = character_cost_sum - word_cost
    return saving


@internal_kernel
def protect_numeral(
    lexicon: np.ndarray,
    normalized: np.ndarray,
    model_input: np.ndarray,
    classes: np.ndarray,
    position: int,
) -> int:
    """Protect a numeral with a zero or in capitals around `position`, and give the model digits.

    Return the position from which the next numeral may begin.
    """
    start, end, next_position = position, position, position + 1
    if normalized[position] in _ZEROS:
        start, end, next_position = _match_digit_sequence(lexicon, normalized, position)
    if start == end and normalized[position] in _CAPITALS and next_position == position + 1:
        start, end, next_position = _match_capitals(lexicon, normalized, position)
    for index in range(start, end):
        model_input[index] = _ZERO
        classes[index] |= IN_GRAPHEME if index > start else 0
    return next_position


@inline_kernel
def _match_digit_sequence(
    lexicon: np.ndarray, normalized: np.ndarray, position: int
) -> tuple[int, int, int]:
    """Match digits that are read one by one, as in 二〇二三年 and 一零五, around a zero."""
    start, end = position, position + 1
    while normalized[start - 1] in _CHINESE_DIGITS:
        start -= 1
    while normalized[end] in _CHINESE_DIGITS:
        end += 1
    run_end = end
    if normalized[end] == _YEAR:
        if end - position <= _YEAR_LENGTH:
            start = max(start, end - _YEAR_LENGTH)  # as in 统一二〇二三年的口径
    elif normalized[end - 1] == _WRITTEN_ZERO:  # It may begin a word: 六一零食, 二零二四零售额.
        end -= end - 1 == position or _is_inside_bigram_word(lexicon, normalized, end)
    if normalized[position] == _IDEOGRAPHIC_ZERO:
        is_numeral = end - start > 1
    elif normalized[position] == _WRITTEN_ZERO:  # It is also in words: 一零售商, 七零八落.
        is_idiom = (
            end - start == 3 and normalized[start] == _SEVEN and normalized[end - 1] == _EIGHT
        )
        is_numeral = start < position < end and end - start > 2 and not is_idiom
    else:  # ○ is also a bullet.
        is_numeral = start < position
    return start if is_numeral else end, end, run_end


@inline_kernel
def _match_capitals(
    lexicon: np.ndarray, normalized: np.ndarray, start: int
) -> tuple[int, int, int]:
    """Match an amount such as 叁佰伍拾. Some capitals are also in words: 队伍, 大陆, 收拾."""
    end, is_unambiguous = start, False
    while normalized[end] in _CAPITALS:
        is_unambiguous |= normalized[end] in _UNAMBIGUOUS_CAPITALS
        end += 1
    run_end = end
    if normalized[start] not in _UNAMBIGUOUS_CAPITALS:
        start += _is_inside_bigram_word(lexicon, normalized, start)
    if normalized[end - 1] == _WRITTEN_ZERO and normalized[end] != _YEAR:
        end -= 1
    is_numeral = end - start > 1 and (is_unambiguous or normalized[end] in _CURRENCY_UNITS)
    return start if is_numeral else end, end, run_end


@inline_kernel
def _is_inside_bigram_word(lexicon: np.ndarray, normalized: np.ndarray, position: int) -> bool:
    """Test whether the characters at `position - 1` and `position` form a training word."""
    node = get_child_node(get_child_node(ROOT, normalized[position - 1]), normalized[position])
    return look_up_node(lexicon, node)[0] != ABSENT
