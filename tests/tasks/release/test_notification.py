"""Delivery through Apprise, to servers on loopback."""

import logging

import pytest
from pydantic import SecretStr
from support import find_free_port
from webhook_server import SECRET, run_webhook_server

from cwsflow.model.errors import InputError
from cwsflow.tasks.release.notification import (
    Notification,
    check_notification_urls,
    send_notification,
)

NOTIFICATION = Notification("标题", "<b>北京</b> *市* :smile: \\n 13812345678", "warning")


def test_a_failed_delivery_is_described_without_its_url_and_stops_no_other(caplog):
    caplog.set_level(logging.DEBUG)
    address = f"robot:{SECRET}@127.0.0.1:{find_free_port()}"
    with run_webhook_server(401) as refusing_server, run_webhook_server() as server:
        urls = [refusing_server.url, f"json://{address}/{SECRET}", f"unknown://{SECRET}"]
        urls += [f"mailto://{address}?from=a@example.com&smtp=127.0.0.1", server.url]
        warnings = send_notification(list(map(SecretStr, urls)), NOTIFICATION)
    assert [warning.split()[6] for warning in warnings] == ["1", "2", "3", "4"]
    assert "401" in warnings[0] and "not a valid Apprise URL" in warnings[2]
    assert SECRET not in " ".join([*warnings, caplog.text])
    (received,) = server.notifications
    assert (received["title"], received["type"]) == ("标题", "warning")
    assert received["message"] == "<b>北京</b> *市* :smile: \\n •••••••••••"


def test_a_body_above_the_limit_of_the_service_is_sent_in_parts():
    with run_webhook_server() as server:
        assert not send_notification(
            [SecretStr(server.url)], Notification("", "市" * 40_000, "failure")
        )
    assert [part["message"].count("市") for part in server.notifications] == [32_768, 7232]


@pytest.mark.parametrize(
    "url", ["", SECRET, f"dingding://{SECRET}", f"dingtalk://{SECRET}!", f"json://[{SECRET}/"]
)
def test_an_invalid_url_is_refused_by_its_number(url, caplog):
    valid_urls = [f"{scheme}://{SECRET}" for scheme in ("dingtalk", "feishu", "wecombot")]
    with pytest.raises(InputError, match=r"entry 4 of nightly\.notify is not a valid") as error:
        check_notification_urls(list(map(SecretStr, [*valid_urls, url])))
    assert SECRET not in f"{error.value} {caplog.text}"
