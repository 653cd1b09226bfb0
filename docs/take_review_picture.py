"""Save review.png, a screenshot of the review page with the champion of `fast` in a workspace.

    python docs/take_review_picture.py [WORKSPACE]

It needs the extra `browser`, chromium on PATH, and a font with Chinese. The page runs in a
temporary workspace, on the text below.
"""

import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread

from playwright.sync_api import sync_playwright
from take_report_picture import QUIET

from cwsflow.conf.settings import ReadingSettings
from cwsflow.conf.workspace import Workspace
from cwsflow.review.app import create_app
from cwsflow.review.models import Models
from cwsflow.review.raw_text import RawInput
from cwsflow.review.server import create_server, open_listener
from cwsflow.review.state import ReviewState
from cwsflow.tasks.registry.locate import locate_bundle

RAW_TEXT = """\
周末带孩子去露营，这款充气床垫放气后很好收纳，就是打气泵有点吵。
新买的空气炸锅烤出来的鸡翅外酥里嫩，清洗内胆也方便。
用了一个星期，降噪耳机的续航比宣传的还长，通勤路上完全够用。
客服回复很快，补发的钢化膜第二天就送到了快递柜。
扫地机器人会自己回充电座，不过经常卡在沙发底下。
这家民宿的落地窗正对着湖面，早上还能看到白鹭。
"""


def main(root: str | None = None) -> None:
    bundle = locate_bundle("fast", Workspace.find(root))
    with (
        TemporaryDirectory() as directory,
        open_listener("127.0.0.1", 0) as listener,
        sync_playwright() as playwright,
    ):
        workspace = Workspace(Path(directory)).create()
        (workspace.root / "inbox/raw/reviews.txt").write_text(RAW_TEXT, "utf-8")
        (workspace.root / "inbox/corrections/first.txt").write_text(
            "充电宝 可以 带 上 飞机\n屏幕 有 一个 坏点\n", "utf-8"
        )
        state = ReviewState(Models(workspace), ReadingSettings(), RawInput(), str(bundle))
        state.update_queues()
        # The longest suggestion shows the editor best.
        state.suggestions.pending_items.sort(key=lambda item: -len("".join(item.words)))
        server = create_server(create_app(state, "admin:picture", "127.0.0.1"))
        Thread(target=server.run, args=[[listener]], daemon=True).start()
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        page = browser.new_page(
            viewport={"width": 1280, "height": 760},
            http_credentials={"username": "admin", "password": "picture"},
        )
        page.goto(f"http://127.0.0.1:{listener.getsockname()[1]}")
        page.locator(".gap").first.wait_for()
        page.get_by_text("first.txt:1").wait_for()
        page.screenshot(path=Path(__file__).with_name("review.png"))


if __name__ == "__main__":
    main(*sys.argv[1:])
