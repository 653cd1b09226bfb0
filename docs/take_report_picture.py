"""Save report.png, a screenshot of the newest HTML report in a workspace.

    python docs/take_report_picture.py [WORKSPACE]

It needs the extra `browser`, chromium on PATH, and a font with Chinese.
"""

import shutil
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

from cwsflow.conf.workspace import Workspace

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


def main(root: str | None = None) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        page = browser.new_page(viewport={"width": 1280, "height": 1700})
        page.goto((Workspace.find(root).root / "reports" / "latest.html").as_uri())
        page.screenshot(path=Path(__file__).with_name("report.png"))


if __name__ == "__main__":
    main(*sys.argv[1:])
