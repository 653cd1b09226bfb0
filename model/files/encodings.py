"""Choose the codec of a text file. chardet detects it, and each codec is Windows's variant."""

import codecs
import re

import chardet

from ..errors import FileError, InputError, Parameter

# The error handler for every decoder. It is strict, except for two gaps in Python's codecs.
DECODING_ERRORS = "cwsflow.windows"
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gb18030", "big5hkscs"]
_GBK_EURO, _BIG5_EURO = b"\x80", b"\xa3\xe1"
# Two or more common GBK characters that are also valid UTF-8: 系统 has the bytes of ϵͳ.
_GBK_WORDS_IN_UTF8 = re.compile(rb"[\0-\x7f]*+(?:(?:[\xc2-\xdf][\xa1-\xbf])++[\0-\x7f]*+)++")
_TWO_BYTE_WORD = re.compile(rb"(?<![A-Za-z\x80-\xff])[\x80-\xff]{4,}+(?![A-Za-z])")
# The best encoding is ambiguous if another has this fraction of its confidence. GBK is far more
# common than Big5, so it needs less of a lead.
_AMBIGUOUS_CONFIDENCE_RATIOS = {"gb18030": 0.5, "cp950": 0.1}
_MAX_SHORT_TEXT_BYTES = 24  # not counting ASCII
_ASCII_BYTES = bytes(range(0x80))
_EXCERPT_BYTES = 40


def detect_encoding(source_name: str, head: bytes, explicit_encoding: str | None = None) -> str:
    """Return `explicit_encoding` after validating it, or else the encoding detected in `head`."""
    if explicit_encoding:
        try:
            b"a".decode(explicit_encoding, "ignore")
        except LookupError as error:
            message = f"unknown encoding {explicit_encoding!r}"
            raise InputError(message, parameter="encoding") from error
        return explicit_encoding
    best, *others = chardet.detect_all(
        _mask_euro_signs(head),
        ignore_threshold=True,
        include_encodings=_ENCODINGS,
        no_match_encoding="utf-8",
    )
    encodings = [_to_windows_codec(best["encoding"])]
    if len(head.translate(None, _ASCII_BYTES)) <= _MAX_SHORT_TEXT_BYTES:
        min_confidence = _AMBIGUOUS_CONFIDENCE_RATIOS.get(encodings[0], 1) * best["confidence"]
        encodings += [
            _to_windows_codec(other["encoding"])
            for other in others
            if other["confidence"] >= min_confidence
        ]
    if _GBK_WORDS_IN_UTF8.fullmatch(head) and _TWO_BYTE_WORD.search(head):
        encodings = ["gb18030", "utf-8"]
    if len(encodings) > 1:
        readings = " or ".join(
            f"{head[:_EXCERPT_BYTES].decode(encoding, 'ignore').strip()!r} in {encoding}"
            for encoding in encodings
        )
        reason = f"the encoding is ambiguous: the text could be {readings}; save the file as "
        raise FileError(
            source_name, 1, (reason, "UTF-8 with a BOM, or specify ", Parameter("encoding"))
        )
    return encodings[0]


def _to_windows_codec(encoding: str | None) -> str:
    name = (encoding or "utf-8").lower()
    return "cp950" if name.startswith("big5") else name


def _mask_euro_signs(head: bytes) -> bytes:
    """Replace Windows's euro signs, for which chardet rules out GBK and Big5, with valid bytes."""
    try:
        codecs.getincrementaldecoder("utf-8")().decode(head)
    except UnicodeDecodeError:
        return head.replace(_GBK_EURO, b"@").replace(_BIG5_EURO, b"\xa4\xe1")
    return head


def _decode_missing_character(error: UnicodeError) -> tuple[str, int]:
    """Decode Windows's euro sign in GBK, and a Hong Kong character in Windows's Big5."""
    if isinstance(error, UnicodeDecodeError):
        data, start = error.object, error.start
        if error.encoding in ("gbk", "gb18030") and data.startswith(_GBK_EURO, start):
            # At the end of a file, the error also covers the bytes after the sign.
            return "€" + data[start + 1 : error.end].decode("gbk", DECODING_ERRORS), error.end
        character = data[start : start + 2].decode("big5hkscs", "ignore")
        if error.encoding == "cp950" and not character.isascii():
            return character, start + 2
    raise error


codecs.register_error(DECODING_ERRORS, _decode_missing_character)
