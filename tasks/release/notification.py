"""Sending a message through Apprise. Its URLs are secrets, so nothing here logs or returns one."""

import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, Literal, NamedTuple
from urllib.parse import unquote

from pydantic import SecretStr

from ...model.errors import InputError, to_printable
from .redaction import mask_message

if TYPE_CHECKING:
    from apprise import NotifyBase

_TIMEOUT_SECONDS = 60  # for each URL
_MAX_SHORT_PART_LENGTH = 3
_INVALID_URL_REASON = (
    "is not a valid Apprise URL, such as dingtalk://TOKEN, feishu://TOKEN, wecombot://KEY or "
    "mailtos://USER:PASSWORD@HOST"
)


class Notification(NamedTuple):
    title: str
    body: str  # plain text
    level: Literal["success", "warning", "failure"]


def check_notification_urls(urls: Sequence[SecretStr]) -> None:
    """Raise `InputError` if Apprise rejects one of `urls`. This sends nothing."""
    for number, url in enumerate(urls, 1):
        if _create_service(url) is None:
            raise InputError(f"entry {number} of nightly.notify {_INVALID_URL_REASON}")


def send_notification(urls: Sequence[SecretStr], notification: Notification) -> list[str]:
    """Send `notification` to each of `urls`, and return a sentence for each that failed."""
    return [
        f"The notification was not sent: entry {number} of nightly.notify {reason}."
        for number, url in enumerate(urls, 1)
        if (reason := _send_to_url(url, notification))
    ]


def _send_to_url(url: SecretStr, notification: Notification) -> str:
    """Return why the delivery failed, or "" if it succeeded."""
    from apprise import Apprise, NotifyFormat, OverflowMode

    if (service := _create_service(url)) is None:
        return _INVALID_URL_REASON
    if service.overflow_mode == OverflowMode.UPSTREAM:  # WeCom rejects more than 2,048 bytes
        service.overflow_mode = OverflowMode.SPLIT
    title, body = (mask_message(to_printable(text)) for text in notification[:2])
    with _capture_library_logs() as warnings:
        result = Apprise(service).notify(
            body, title, notification.level, NotifyFormat.TEXT, timeout=_TIMEOUT_SECONDS
        )
    if result:
        return ""
    details = _remove_url_parts(" ".join(warnings), url) or result.status.name
    return f"({service.service_name}) failed: {details.rstrip('.')}"


def _create_service(url: SecretStr) -> "NotifyBase | None":
    from apprise import Apprise

    # The message of a `ValueError` from `urlparse` quotes the URL.
    with _capture_library_logs(), suppress(ValueError):
        return Apprise.instantiate(url.get_secret_value().strip())
    return None


@contextmanager
def _capture_library_logs() -> Iterator[list[str]]:
    """Drop the records of Apprise and urllib3, which quote URLs, and collect their warnings."""
    warnings: list[str] = []

    def capture_record(record: logging.LogRecord) -> bool:
        if record.levelno >= logging.WARNING:
            warnings.append(record.getMessage())
        return False

    with ExitStack() as stack:
        for name in list(logging.root.manager.loggerDict):
            if name.partition(".")[0] in ("apprise", "urllib3"):
                logging.getLogger(name).addFilter(capture_record)
                stack.callback(logging.getLogger(name).removeFilter, capture_record)
        yield warnings


def _remove_url_parts(message: str, url: SecretStr) -> str:
    """Replace the alphanumeric runs of `url` in `message`. A short run must be a complete word."""
    address = url.get_secret_value().partition("://")[2]
    parts = sorted(re.findall(r"[^\W_]+", f"{address} {unquote(address)}"), key=len, reverse=True)
    for part in parts:
        pattern = rf"\b{part}\b" if len(part) <= _MAX_SHORT_PART_LENGTH else part
        message = re.sub(pattern, "*", message, flags=re.IGNORECASE)
    return message
