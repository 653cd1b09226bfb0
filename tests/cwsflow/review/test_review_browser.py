"""`cwsflow review` in Chromium, with a keyboard and by touch. Screenshots go to `tmp_path`."""

import json
import re
import shutil
import signal
import subprocess
from contextlib import contextmanager

import pytest
from registered import add_version, create_registry
from review_support import MARKUP, NEW_WORDS, read_saved_corrections, write_raw_text
from support import CliProcess

from cwsflow.model.files.dictionary_loading import read_dictionaries

pytestmark = pytest.mark.browser
OFFLINE_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}


@pytest.fixture(scope="module")
def workspace(bundles, character_bundle, tmp_path_factory):
    registry = create_registry(tmp_path_factory.mktemp("review"))
    for name in ("fast", "hgnseg"):
        registry.promote_version(add_version(registry, bundles[name], name, name))
    challenger = add_version(registry, character_bundle, "challenger")
    registry.set_version_tag(challenger, "gate", MARKUP)
    registry.set_challenger(challenger, (), is_held=True)
    write_raw_text(registry.workspace)
    return registry.workspace


@pytest.fixture(scope="module")
def open_page(workspace):
    """A context manager for a page. It fails after an error, or a request to another server."""
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=180_000)

    @contextmanager
    def open_checked_page(**options):
        errors = []
        page = browser.new_page(http_credentials=credentials, **options)
        page.set_default_timeout(180_000)
        page.on("pageerror", lambda error: errors.append(error))
        page.on("dialog", lambda dialog: errors.append(dialog.message))
        page.on("console", lambda line: "Failed to load" in line.text or errors.append(line.text))
        page.on("request", lambda request: url in request.url or errors.append(request.url))
        page.goto(url)
        page.locator(".gap").first.wait_for()
        yield page
        assert page.locator("main img:not(#graph img)").count() == 0
        page.close()
        assert not errors

    arguments = ["review", "--port", 0, "--workspace", workspace.root]
    with CliProcess(*arguments, stdout=subprocess.DEVNULL) as process, sync_playwright() as driver:
        try:
            url = re.search(r"http://\S+", process.stderr.readline())[0]
            user, password = (workspace.root / "prefect/password").read_text().strip().split(":")
            credentials = {"username": user, "password": password}
            browser = driver.chromium.launch(
                executable_path=shutil.which("chromium"), args=OFFLINE_FLAGS
            )
            yield open_checked_page
        finally:
            process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == 0


@pytest.fixture(autouse=True)
def remove_corrections(workspace):
    shutil.rmtree(workspace.root / "inbox/corrections")
    workspace.create()


def read_editor(page):
    """Return the words on screen."""
    script = """cells => cells.map(
        cell => cell.firstChild.textContent + (cell.matches('.last') ? ' ' : '')).join('')"""
    return page.locator(".cell").evaluate_all(script).split()


def test_correcting_with_the_keyboard(open_page, workspace, tmp_path):
    from playwright.sync_api import expect

    with open_page() as page, open_page() as other_page:
        assert read_editor(page) != read_editor(other_page)
        expect(page.locator("#sentence")).to_contain_text(MARKUP[:10])
        accepted = read_editor(page)
        page.keyboard.press("Enter")
        skipped = read_editor(page)
        assert skipped != accepted
        page.keyboard.press("s")
        expect(page.locator("#correct .last-decision")).to_contain_text("Skipped")
        assert read_saved_corrections(workspace) == [accepted]
        for expected in (skipped, accepted):
            page.keyboard.press("z")
            expect(page.locator("#sentence mark")).to_have_text("".join(expected))
        assert read_saved_corrections(workspace) == []

        gap = page.get_by_role("button", name="Boundary between").nth(1)
        was_split = gap.get_attribute("aria-pressed") == "true"
        page.keyboard.press("2")
        expect(gap).to_have_attribute("aria-pressed", json.dumps(not was_split))
        for key in ("ArrowRight", "ArrowRight", "Space", "Space"):
            page.keyboard.press(key)
        expect(page.locator(".gap:focus")).to_have_count(1)
        edited = read_editor(page)
        page.screenshot(path=tmp_path / "correct.png")
        page.keyboard.press("Enter")
        expect(page.locator("#corrections li .words")).to_have_text([" ".join(edited)])
        assert read_saved_corrections(workspace) == [edited] != [accepted]

        page.keyboard.press("/")
        page.keyboard.type("sz")
        expect(page.get_by_text("No corrections were found")).to_be_visible()
        page.get_by_role("searchbox").fill(edited[0])
        page.get_by_role("button", name="Withdraw").click()
        assert read_saved_corrections(workspace) == [edited]
        page.get_by_role("button", name="Confirm: Withdraw").click()
        expect(page.get_by_text("No corrections were found")).to_be_visible()
        assert read_saved_corrections(workspace) == []


def test_an_item_that_could_not_be_saved_returns(open_page, workspace):
    from playwright.sync_api import expect

    with open_page() as page:
        page.route("**/accept", lambda route: route.abort(), times=1)
        first = read_editor(page)
        page.keyboard.press("Enter")
        expect(page.locator("#toast")).to_contain_text("was not saved")
        page.keyboard.press("s")
        expect(page.locator("#sentence mark")).to_have_text("".join(first))
        page.keyboard.press("Enter")
        expect(page.locator("#correct .last-decision")).to_contain_text("Saved")
        assert read_saved_corrections(workspace) == [first]


def test_trying_a_sentence_and_correcting_it_against_an_earlier_correction(
    open_page, workspace, tmp_path
):
    from playwright.sync_api import expect

    (workspace.root / "inbox/corrections/mine.txt").write_text("今天我们 <b>好\n")
    with open_page() as page:
        page.keyboard.press("Shift+Digit3")
        page.get_by_label("Type a sentence").fill(f"今天{MARKUP}")
        picture = page.get_by_role("img", name=MARKUP)
        assert picture.evaluate("image => image.decode().then(() => image.naturalWidth)") > 0
        page.get_by_label("Type a sentence").fill("今天我们在学校")
        for row in page.locator("#results .tokens").all():
            expect(row).to_have_text("今天我们在学校")
        page.screenshot(path=tmp_path / "try.png")
        page.get_by_role("button", name="Correct this").first.click()
        expect(page.locator("#conflicts")).to_contain_text("今天我们 <b>好")
        page.screenshot(path=tmp_path / "conflict.png")
        page.keyboard.press("a")
        expect(page.locator("#conflicts")).to_be_empty()
        page.keyboard.press("Enter")
        expect(page.locator("#correct .last-decision")).to_contain_text("Saved")
        assert read_saved_corrections(workspace)[-1] == ["今天我们", "在", "学校"]


def test_every_view_works_by_touch_in_chinese_at_a_phones_width(open_page, workspace, tmp_path):
    from playwright.sync_api import expect

    def check_layout(name):
        page.screenshot(path=tmp_path / f"{name}.png")
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["viewport"]["width"]

    with open_page(locale="zh-CN", **PHONE) as page:
        suggested = read_editor(page)
        page.locator(".gap").nth(1).tap()
        edited = read_editor(page)
        check_layout("correct")
        page.get_by_role("button", name="接受").tap()
        expect(page.locator("#correct .last-decision")).to_contain_text("已保存")
        assert read_saved_corrections(workspace) == [edited] != [suggested]

        page.get_by_role("link", name="新词").tap()
        expect(page.locator("#word")).to_have_text(re.compile("|".join(NEW_WORDS)))
        word = page.locator("#word").text_content()
        check_layout("words")
        page.get_by_role("button", name="加入词典").tap()
        expect(page.locator("#words .last-decision")).to_contain_text(word)
        assert read_dictionaries([str(workspace.root / "inbox/dictionary")]) == [word]

        page.get_by_role("link", name="试用").tap()
        page.locator("#graph img").wait_for()
        check_layout("try")
        page.get_by_role("link", name="审批").tap()
        expect(page.locator("#challengers .notice")).to_contain_text(MARKUP)
        expect(page.get_by_role("cell", name="今 天", exact=True)).to_be_visible()
        page.get_by_role("button", name="English").tap()
        page.get_by_role("button", name="Promote").wait_for()
        check_layout("decide")
        page.get_by_role("button", name="Promote").tap()
        page.get_by_role("button", name="Confirm: Promote").click()
        expect(page.get_by_text("No version awaits a decision")).to_be_visible()
        page.get_by_role("link", name="Correct").tap()
        expect(page.locator("#correct .progress").first).to_contain_text("fast:2")
        check_layout("english")
