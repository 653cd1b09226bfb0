"""Matchers for dates, times, code identifiers, URLs and e-mail addresses.

Each returns the end of its match, or NO_MATCH. Dates, times and identifiers are matched in the
normalised text, so they may be full-width. URLs and e-mail addresses must be ASCII.
"""

import numpy as np

from ..native.kernels import inline_kernel, internal_kernel, signed
from ..text.characters import ALPHANUMERIC, DIGIT, LETTER, SPACE
from .boundary_flags import PROTECTED

NO_MATCH = 0

_ZERO, _PERIOD, _COLON, _SLASH, _HYPHEN, _UNDERSCORE = map(ord, "0.:/-_")
_PLUS, _HASH, _AMPERSAND, _LEFT_PARENTHESIS, _RIGHT_PARENTHESIS = map(ord, "+#&()")
_LETTER_C, _LETTER_F, _LETTER_W = map(ord, "cfw")
_CAPITAL_A, _CAPITAL_Z, _FULL_WIDTH_CAPITAL_A, _FULL_WIDTH_CAPITAL_Z = map(ord, "AZＡＺ")
_LOWERCASE_BIT = 0x20
_DATE_UNITS = tuple(map(ord, "年月日"))  # 表2：23日 contains no time.
_YEAR_DIGITS, _MIN_YEAR, _MAX_YEAR = 4, 1900, 2099
_MAX_MONTH, _MAX_DAY, _MAX_HOUR, _MAX_MINUTE = 12, 31, 24, 59
_MAX_HASHTAG_LENGTH = 64

_ASCII_SIZE = 128
_ASCII_LETTER, _IN_URL, _NOT_URL_END, _IN_LOCAL_PART, _NOT_EMAIL_START, _IN_DOMAIN = (
    1 << bit for bit in range(6)
)


def _build_ascii_flags() -> np.ndarray:
    letters = bytes(code for code in range(_ASCII_SIZE) if chr(code).isalpha())
    alphanumerics = letters + b"0123456789"
    flags = np.zeros(_ASCII_SIZE, np.uint8)
    for flag, characters in {
        _ASCII_LETTER: letters,
        _IN_URL: alphanumerics + b"_-.~:/?#@!$&'*+,;=%",
        _NOT_URL_END: b".,;:!?'",
        _IN_LOCAL_PART: alphanumerics + b"_.+%-",
        _NOT_EMAIL_START: b".+%-",
        _IN_DOMAIN: alphanumerics + b"-",
    }.items():
        flags[list(characters)] |= flag
    return flags


_ASCII_FLAGS = _build_ascii_flags()


@inline_kernel
def find_run_end(classes: np.ndarray, position: int, class_mask: int) -> int:
    """Return the first position from `position` on that has no class in `class_mask`."""
    while classes[position] & class_mask:
        position += 1
    return position


@inline_kernel
def _count_digits_after(
    normalized: np.ndarray, classes: np.ndarray, position: int, separator: int
) -> int:
    """Count the digits that follow `position`. Return 0 if `separator` is not at `position`."""
    if normalized[position] != separator:
        return 0
    return find_run_end(classes, position + 1, DIGIT) - position - 1


@inline_kernel
def _parse_number(normalized: np.ndarray, start: int, digit_count: int) -> int:
    """Parse at most the first _YEAR_DIGITS digits, since no field of a date or time has more."""
    value = 0
    for position in range(start, start + min(digit_count, _YEAR_DIGITS)):
        value = 10 * value + signed(normalized[position]) - _ZERO
    return value


@internal_kernel
def match_date(normalized: np.ndarray, classes: np.ndarray, start: int) -> int:
    """Match 2024-03-15, 2024/3/5, 15/03/2024, 24-03-15, 2024-03 or 03-15, but not 38/39/40."""
    end = find_run_end(classes, start, DIGIT)
    separator, first_digits = signed(normalized[end]), end - start
    if separator != _HYPHEN and separator != _SLASH:
        return NO_MATCH
    second_digits = _count_digits_after(normalized, classes, end, separator)
    if not 1 <= second_digits <= 2:
        return NO_MATCH
    first = _parse_number(normalized, start, first_digits)
    second = _parse_number(normalized, end + 1, second_digits)
    has_year = first_digits == _YEAR_DIGITS and 1 <= second <= _MAX_MONTH
    is_zero_padded = (first_digits == 2 and first < 10) or (second_digits == 2 and second < 10)
    end += 1 + second_digits
    third_digits = _count_digits_after(normalized, classes, end, separator)
    third = _parse_number(normalized, end + 1, third_digits)
    has_day = 1 <= third_digits <= 2 and 1 <= third <= _MAX_DAY and 1 <= second <= _MAX_MONTH
    if (has_day and (has_year or (first_digits == third_digits == 2 and is_zero_padded))) or (
        third_digits == _YEAR_DIGITS
        and first_digits <= 2
        and 1 <= min(first, second) <= _MAX_MONTH
        and max(first, second) <= _MAX_DAY
    ):
        return end + 1 + third_digits
    is_year_month = has_year and second_digits == 2 and _MIN_YEAR <= first <= _MAX_YEAR
    is_month_day = (
        first_digits == second_digits == 2
        and is_zero_padded
        and 1 <= first <= _MAX_MONTH
        and 1 <= second <= _MAX_DAY
    )
    return end if is_year_month or (is_month_day and not third_digits) else NO_MATCH


@internal_kernel
def match_time(normalized: np.ndarray, classes: np.ndarray, start: int) -> int:
    """Match 9:05, 23:59:07 or 23:59:07.120."""
    hour_end = end = find_run_end(classes, start, DIGIT)
    if end - start > 2 or _parse_number(normalized, start, end - start) > _MAX_HOUR:
        return NO_MATCH
    for _ in range(2):  # minutes, then seconds
        has_two_digits = _count_digits_after(normalized, classes, end, _COLON) == 2
        if has_two_digits and _parse_number(normalized, end + 1, 2) <= _MAX_MINUTE:
            end += 3
    fraction_digits = _count_digits_after(normalized, classes, end, _PERIOD)
    if end == hour_end or normalized[end] in _DATE_UNITS:
        return NO_MATCH
    return end + fraction_digits + (fraction_digits > 0)


@internal_kernel
def match_identifier(
    codes: np.ndarray,
    normalized: np.ndarray,
    classes: np.ndarray,
    boundaries: np.ndarray,
    start: int,
) -> int:
    """Match user_id, __init__, Node.js, ASP.NET, AT&T, C++ or C#."""
    end, has_letter, has_connector = start, False, False
    while True:
        code = normalized[end]
        if classes[end] & ALPHANUMERIC:
            has_letter |= classes[end] & LETTER != 0
        elif code == _UNDERSCORE:
            has_connector = True
        elif has_letter and code in (_PERIOD, _AMPERSAND) and classes[end + 1] & LETTER:
            # A capital that follows a lowercase letter and a period begins a new sentence.
            is_left_capital = _is_capital(codes[end - 1])
            is_right_capital = _is_capital(codes[end + 1])
            if not (is_left_capital if is_right_capital else code == _PERIOD):
                break
            has_connector = True
        else:
            break
        end += 1
    if not has_letter:
        return NO_MATCH
    if classes[end - 1] & LETTER and code == _PLUS and normalized[end + 1] == _PLUS:
        return end + 2
    is_language = code == _HASH and end == start + 1 and normalized[start] in (_LETTER_C, _LETTER_F)
    if is_language and not _is_in_hashtag(normalized, classes, boundaries, start):
        return end + 1
    return end if has_connector else NO_MATCH


@inline_kernel
def _is_capital(code: int) -> bool:
    return (
        _CAPITAL_A <= code <= _CAPITAL_Z or _FULL_WIDTH_CAPITAL_A <= code <= _FULL_WIDTH_CAPITAL_Z
    )


@inline_kernel
def _is_in_hashtag(
    normalized: np.ndarray, classes: np.ndarray, boundaries: np.ndarray, start: int
) -> bool:
    """Chinese social media enclose a hashtag in two number signs, as in #维生素C#."""
    is_open = False
    for position in range(start - 1, max(-1, start - _MAX_HASHTAG_LENGTH), -1):
        if classes[position] & SPACE:
            break
        is_open ^= normalized[position] == _HASH and boundaries[position] != PROTECTED
    return is_open


@inline_kernel
def _has_ascii_flag(codes: np.ndarray, position: int, flag: int) -> bool:
    return codes[position] < _ASCII_SIZE and _ASCII_FLAGS[codes[position]] & flag != 0


@inline_kernel
def _skip_ascii_run(codes: np.ndarray, position: int, flag: int) -> int:
    while _has_ascii_flag(codes, position, flag):
        position += 1
    return position


@internal_kernel
def match_url(codes: np.ndarray, position: int, min_start: int) -> tuple[int, int]:
    """Return the start and end of the URL whose scheme, or whose www, ends at `position`."""
    start = position
    while start > min_start and _has_ascii_flag(codes, start - 1, _ASCII_LETTER):
        start -= 1
    if (
        codes[position] == _COLON
        and codes[position + 1] == _SLASH
        and codes[position + 2] == _SLASH
    ):
        host_start = position + 3
    elif (
        codes[position] == _PERIOD
        and position == start + 3
        and codes[start] | _LOWERCASE_BIT == _LETTER_W
        and codes[start + 1] | _LOWERCASE_BIT == _LETTER_W
        and codes[start + 2] | _LOWERCASE_BIT == _LETTER_W
    ):
        host_start = position + 1
    else:
        return 0, NO_MATCH
    end = _skip_ascii_run(codes, host_start, _IN_URL)
    while codes[end] == _LEFT_PARENTHESIS:
        closing = _skip_ascii_run(codes, end + 1, _IN_URL)
        if codes[closing] != _RIGHT_PARENTHESIS:
            break
        end = _skip_ascii_run(codes, closing + 1, _IN_URL)
    while end > host_start and _has_ascii_flag(codes, end - 1, _NOT_URL_END):
        end -= 1
    return start, end if start < position and end > host_start else NO_MATCH


@internal_kernel
def match_email(codes: np.ndarray, position: int, min_start: int) -> tuple[int, int]:
    """Return the start and end of the e-mail address whose @ is at `position`."""
    start = position
    while start > min_start and _has_ascii_flag(codes, start - 1, _IN_LOCAL_PART):
        start -= 1
    start = _skip_ascii_run(codes, start, _NOT_EMAIL_START)
    first_label_end = end = _skip_ascii_run(codes, position + 1, _IN_DOMAIN)
    while codes[end] == _PERIOD and _has_ascii_flag(codes, end + 1, _IN_DOMAIN):
        end = _skip_ascii_run(codes, end + 1, _IN_DOMAIN)
    return start, end if start < position and position + 1 < first_label_end < end else NO_MATCH
