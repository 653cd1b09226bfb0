"""The keys and the time that accepting a right suggestion takes on the review page.

    python benchmarks/review.py PATH... [--model REF] [--count N] [--interval SECONDS]

It needs the extra `browser`, and chromium on PATH. The corrections go to a temporary workspace.
Each time runs from the key press until the browser has drawn the next suggestion.
"""

import argparse
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from playwright.sync_api import sync_playwright

from cwsflow.conf.workspace import Workspace
from cwsflow.model.files.labeled_corpus import read_corrections
from cwsflow.model.files.paths import list_input_files
from cwsflow.tasks.registry.locate import locate_bundle

OFFLINE_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
# A task that an animation frame schedules runs after that frame has been drawn.
RECORD_DELAYS = """() => {
    window.delays = [];
    let keyTime;
    addEventListener("keydown", (event) => (keyTime = event.timeStamp), true);
    new MutationObserver(() => {
        const start = keyTime;
        requestAnimationFrame(() => setTimeout(() => delays.push(performance.now() - start)));
    }).observe(document.getElementById("editor"), { childList: true });
}"""
SAVE_DURATIONS = """() => performance.getEntriesByType("resource")
    .filter((entry) => entry.name.endsWith("/accept")).map((entry) => entry.duration)"""


def press_keys(page: Any, key_count: int, interval_seconds: float) -> None:
    page.evaluate(RECORD_DELAYS)
    page.evaluate("performance.setResourceTimingBufferSize(1e6)")
    for _ in range(key_count):
        time.sleep(interval_seconds)
        page.keyboard.press("Enter")
    page.wait_for_timeout(3000)
    for name, script in (("next suggestion", "delays"), ("saving", SAVE_DURATIONS)):
        median, high, maximum = np.percentile(page.evaluate(script), [50, 95, 100])
        print(f"{name:<16} median {median:.0f} ms, 95% {high:.0f} ms, maximum {maximum:.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="+", metavar="PATH", help="raw text")
    parser.add_argument("--model", default="fast")
    parser.add_argument("--count", type=int, default=100, help="number of key presses")
    parser.add_argument("--interval", type=float, default=0.5, help="seconds between them")
    options = parser.parse_args()
    bundle = locate_bundle(options.model, Workspace.find()).resolve()
    with TemporaryDirectory() as root, sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=OFFLINE_FLAGS
        )
        command = [sys.executable, "-m", "cwsflow", "review", *options.paths, "--port=0"]
        command += [f"--model={bundle}", f"--workspace={root}"]
        start_time = time.perf_counter()
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
            try:
                if not (url := re.search(r"http://\S+", line := server.stderr.readline())):
                    sys.exit(line)
                user, password = Path(root, "prefect/password").read_text().strip().split(":")
                page = browser.new_page(http_credentials={"username": user, "password": password})
                page.goto(url[0])
                page.locator(".gap").first.wait_for(timeout=600_000)
                print(f"first suggestion {time.perf_counter() - start_time:.1f} s after the start")
                press_keys(page, options.count, options.interval)
            finally:
                server.terminate()
        paths = list_input_files(Path(root, "inbox/corrections"))
        saved_count = sum(1 for path in paths for _ in read_corrections(path))
    print(f"{options.count} key presses saved {saved_count} corrections")


if __name__ == "__main__":
    main()
