"""The review page's API, called as the page calls it."""

from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files

import pytest
from fastapi.testclient import TestClient
from registered import add_version
from review_support import MARKUP, NEW_WORDS, read_saved_corrections, write_raw_text

from cwsflow.cli.suggest import suggest
from cwsflow.conf.settings import ReadingSettings
from cwsflow.model.files.dictionary_loading import read_dictionaries
from cwsflow.review import leases, state
from cwsflow.review.app import create_app
from cwsflow.review.models import Models
from cwsflow.review.raw_text import RawInput
from cwsflow.tasks.registry.decisions import is_rejected


class Page:
    """One open page, with a server of its own."""

    def __init__(self, workspace, reference=None, session="first"):
        self.state = state.ReviewState(Models(workspace), ReadingSettings(), RawInput(), reference)
        self.state.update_queues()
        self.state.request_update = lambda is_urgent=False: self.state.update_queues()
        app = create_app(self.state, "admin:secret", "127.0.0.1")
        self.client, self.session = TestClient(app, "http://127.0.0.1:4300"), session
        self.client.auth = ("admin", "secret")

    def post(self, path, expected_status=200, **body):
        response = self.client.post(f"/api/{path}", json={"session": self.session, **body})
        assert response.status_code == expected_status, response.text
        return response.json()

    def claim_keys(self, queue="suggestions", item_count=5):
        return [item["key"] for item in self.post(f"{queue}/claim", item_count=item_count)["items"]]


@pytest.fixture
def open_page(empty_workspace, bundles):
    write_raw_text(empty_workspace)
    return lambda session="first": Page(empty_workspace, str(bundles["fast"]), session)


def test_only_accepted_items_reach_the_inbox_and_undo_removes_them(open_page, empty_workspace):
    page = open_page()
    first, second, third = page.post("suggestions/claim", item_count=3)["items"]
    sentence = first["before"] + first["key"] + first["after"]
    assert sentence in (empty_workspace.root / "inbox/raw/posts.txt").read_text().splitlines()
    assert sentence.endswith(MARKUP) and read_saved_corrections(empty_workspace) == []

    assert page.post("suggestions/accept", words=first["words"])["is_saved"]
    page.post("suggestions/skip", words=second["words"])
    page.post("suggestions/accept", words=third["words"])
    assert read_saved_corrections(empty_workspace) == [first["words"], third["words"]]
    page.post("suggestions/undo", words=third["words"], was_accepted=True)
    assert read_saved_corrections(empty_workspace) == [first["words"]]
    page.post("suggestions/undo", words=second["words"], was_accepted=False)
    held_keys = [first["key"], second["key"], third["key"]]
    response = page.post("suggestions/claim", held_keys=held_keys, item_count=0)
    assert response["lost_keys"] == [first["key"]]


def test_a_skipped_span_returns_neither_to_the_page_nor_to_suggest(
    open_page, empty_workspace, bundles, tmp_path
):
    def run_suggest(name):
        root = empty_workspace.root
        suggest([f"{root}/inbox/raw"], str(tmp_path / name), str(bundles["fast"]), workspace=root)
        return (tmp_path / name).read_text().replace(" ", "")

    page = open_page()
    key = page.claim_keys()[0]
    assert key in run_suggest("before.txt")
    page.post("suggestions/skip", words=[key])
    assert key not in page.claim_keys() and key not in run_suggest("after.txt")
    assert not any(
        key in "".join(item.words) for item in open_page().state.suggestions.pending_items
    )


def test_two_servers_never_share_an_item_or_lose_a_decision(open_page, empty_workspace):
    def accept_items(page):
        accepted = []
        for _ in range(3):
            for item in page.post("suggestions/claim", item_count=3)["items"]:
                conflicts = page.post("corrections/conflicts", words=item["words"])["conflicts"]
                seen = [" ".join(conflict["words"]) for conflict in conflicts]
                response = page.post("suggestions/accept", words=item["words"], seen_conflicts=seen)
                accepted += [item["words"]] * response["is_saved"]
        return accepted

    with ThreadPoolExecutor() as pool:
        first, second = pool.map(accept_items, [open_page(), open_page("second")])
    assert len({"".join(words) for words in first + second}) == len(first + second) > 12
    assert sorted(read_saved_corrections(empty_workspace)) == sorted(first + second)


def test_a_lease_ends_when_it_is_released_or_expires(open_page, monkeypatch):
    first, second = open_page(), open_page("second")
    keys = first.claim_keys()
    assert set(second.claim_keys()).isdisjoint(keys)
    first.claim_keys(item_count=0)
    monkeypatch.setattr(leases, "LEASE_SECONDS", -1)
    assert second.claim_keys() == keys == first.claim_keys()
    monkeypatch.undo()
    first.claim_keys()
    assert second.post("suggestions/claim", held_keys=keys, item_count=0)["lost_keys"] == keys


def test_the_next_batch_follows_the_first(open_page, monkeypatch):
    monkeypatch.setattr(state, "BATCH_CHARACTERS", 60)
    page, skipped_keys = open_page(), set()
    for _ in range(3):
        keys = page.claim_keys(item_count=20)
        assert keys and skipped_keys.isdisjoint(keys)
        for key in keys:
            page.post("suggestions/skip", words=[key])
        skipped_keys.update(keys)
        assert page.post("status")["phase"] == "ready"


def test_a_conflict_must_be_seen_before_it_is_saved(open_page, empty_workspace):
    page, words = open_page(), ["握", "着", "噬魂", "棒"]
    page.post("suggestions/accept", words=["举起", "噬魂棒"])
    response = page.post("suggestions/accept", words=words)
    assert not response["is_saved"] and len(read_saved_corrections(empty_workspace)) == 1
    (conflict,) = response["conflicts"]
    assert (conflict["start"], conflict["words"]) == (2, ["噬魂棒"])
    assert page.post("suggestions/accept", words=words, seen_conflicts=["噬魂棒"])["is_saved"]
    assert page.post("corrections/search", query="噬 魂")["match_count"] == 2
    page.post("corrections/withdraw", **conflict["correction"])
    assert read_saved_corrections(empty_workspace) == [words]
    assert "no longer" in page.post("corrections/withdraw", 400, **conflict["correction"])["error"]


def test_accepted_words_reach_the_dictionary_and_no_decided_word_returns(
    open_page, empty_workspace
):
    page, directory = open_page(), str(empty_workspace.root / "inbox/dictionary")
    assert set(NEW_WORDS) <= set(page.claim_keys("words"))
    page.post("words/accept", words=NEW_WORDS[:1])
    page.post("words/skip", words=NEW_WORDS[1:])
    assert read_dictionaries([directory]) == NEW_WORDS[:1]
    assert set(NEW_WORDS).isdisjoint(page.claim_keys("words") + open_page().claim_keys("words"))
    page.post("words/undo", words=NEW_WORDS[:1], was_accepted=True)
    assert read_dictionaries([directory]) == []
    assert NEW_WORDS[0] in open_page().claim_keys("words")


def test_the_page_follows_the_registry_and_decides_on_challengers(
    empty_workspace, bundles, character_bundle
):
    page = Page(empty_workspace)
    assert page.post("status")["phase"] == "no_model" and page.claim_keys() == []
    assert not empty_workspace.database_path.exists()
    registry = page.state.models.registry
    champion, rejected, promoted = (
        add_version(registry, bundle, str(key))
        for key, bundle in enumerate([bundles["fast"], character_bundle, character_bundle])
    )
    registry.promote_version(champion)
    assert page.post("status")["phase"] == "no_text"
    write_raw_text(empty_workspace)
    registry.set_challenger(rejected, (), is_held=True)
    status = page.post("status")
    assert (status["phase"], status["model"], status["challengers"]) == (
        "ready",
        "fast:1",
        ["fast:2"],
    )
    assert page.post("segment", version="fast:1", text="今天我们")["words"] == ["今天", "我们"]
    assert "has no graph" in page.post("graph", 400, version="fast:1", text="今天")["error"]

    description = page.post("challengers/describe", version="fast:2")
    assert description["is_held"] and description["champion"]["name"] == "fast:1"
    assert 0 < description["changed_count"] <= description["sentence_count"] == 200
    changes = [(change["old"], change["new"]) for change in description["changes"]]
    assert (["今天"], ["今", "天"]) in changes
    page.post("challengers/reject", version="fast:2")
    assert is_rejected(registry, rejected) and page.post("status")["challengers"] == []
    assert "does not await" in page.post("challengers/promote", 400, version="fast:2")["error"]

    registry.set_challenger(promoted, ())
    page.post("challengers/promote", version="fast:3")
    assert page.post("status")["model"] == "fast:3" and page.claim_keys()
    assert registry.get_champion_record("fast").previous_champions == (1,)


def test_every_request_is_guarded(empty_workspace):
    client = Page(empty_workspace).client
    for path in ("/", "/main.js", "/api/status"):
        assert client.get(path, auth=None).status_code == 401
        assert client.get(path, auth=("admin", "wrong")).status_code == 401
    assert client.get("/health", auth=None).status_code == 200
    assert "default-src 'none'" in client.get("/").headers["content-security-policy"]
    for host, expected in {"evil.test": 403, "[": 403, "localhost:9": 200, "[::1]:9": 200}.items():
        assert client.get("/", headers={"Host": host}).status_code == expected
    for headers in (
        {"Origin": "http://evil.test"},
        {"Origin": "http://127.0.0.1:4200"},
        {"Sec-Fetch-Site": "same-site"},
        {"Content-Type": "text/plain"},
    ):
        response = client.post("/api/words/accept", json={"words": ["噬魂棒"]}, headers=headers)
        assert response.status_code == 403
    assert not list((empty_workspace.root / "inbox/dictionary").iterdir())
    assert client.post("/api/status", json={"text": "a" * 70_000}).status_code == 413


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("suggestions/accept", r'{"words": ["今天\n", "我们"]}'),
        ("suggestions/accept", r'{"words": ["今天\ud83d"]}'),
        ("suggestions/accept", r'{"words": ["#", "今天"]}'),
        ("suggestions/accept", r'{"words": ["我们今天在学校看了很多的书"]}'),
        ("suggestions/accept", r'{"words": []}'),
        ("suggestions/accept", "{"),
        ("segment", r'{"version": "/tmp", "text": "今天"}'),
        ("segment", r'{"version": "fast:1", "text": "今天"}'),
        ("corrections/withdraw", r'{"file": "../../.format", "line": 1, "words": ["1"]}'),
    ],
)
def test_an_invalid_request_gets_a_message_and_saves_nothing(empty_workspace, path, body):
    headers = {"Content-Type": "application/json"}
    response = Page(empty_workspace).client.post(f"/api/{path}", content=body, headers=headers)
    assert response.status_code in (400, 422) and response.json()["error"]
    assert read_saved_corrections(empty_workspace) == []


def test_the_page_refers_to_no_other_host():
    for path in (files("cwsflow.review") / "static").iterdir():
        assert "://" not in path.read_text().replace("http://www.w3.org/2000/svg", ""), path
