"""A run from the Prefect UI's form to its report and MLflow. Screenshots go to `tmp_path`."""

import re
import shutil

import pytest
from running_service import wait_for_final_state
from support import make_corpus, write_corpus

from cwsflow.tasks.release.tabulation import format_markdown
from cwsflow.tasks.release.trend import Curve, build_trend_table

pytestmark = pytest.mark.browser
OFFLINE_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
MARKUP = ["<img>", "**粗体**", "[链接](x)"]


def test_a_run_submitted_from_the_form_shows_its_stages_and_report(service, tmp_path):
    from playwright.sync_api import expect, sync_playwright

    # Markup is in the corpus's name and in every sentence, so some of it must reach the report.
    lines = [
        [first, MARKUP[index % 3], *rest] for index, (first, *rest) in enumerate(make_corpus(900))
    ]
    corpus = write_corpus(service.root / "<i>news_*2027*.txt", lines)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=OFFLINE_FLAGS
        )
        credentials = dict(zip(("username", "password"), service.auth, strict=True))
        page = browser.new_page(
            viewport={"width": 1400, "height": 1000},
            http_credentials=credentials | {"origin": service.mlflow},
        )
        allowed_origins = (service.prefect, service.mlflow)
        page.route(lambda url: not url.startswith(allowed_origins), lambda route: route.abort())
        page.goto(service.prefect)
        page.locator("input").fill(service.password)
        page.keyboard.press("Enter")
        page.get_by_role("link", name="Deployments").first.click()
        page.locator("a[href*='/deployments/deployment/']", has_text="retrain").first.click()
        page.get_by_role("button", name="Run", exact=True).click()
        page.get_by_text("Custom run").click()
        page.get_by_role("button", name="Add item").first.click()
        page.get_by_role("tabpanel", name="Form").get_by_role("textbox").first.fill(f" {corpus} ")
        page.get_by_role("button", name="Select preset").click()
        page.get_by_role("option", name="smoke").click()
        with page.expect_response(re.compile("create_flow_run")) as response_info:
            page.get_by_role("button", name="Submit").click()
        run_id = response_info.value.json()["id"]
        page.screenshot(path=tmp_path / "form.png")
        assert wait_for_final_state(service.api, run_id)["type"] == "COMPLETED"

        page.goto(f"{service.prefect}/v2/runs/flow-run/{run_id}?tab=TaskRuns")
        expect(page.get_by_text("Register fast").first).to_be_visible(timeout=30_000)
        page.screenshot(path=tmp_path / "stages.png")
        page.get_by_role("tab", name="Artifacts").click()
        expect(page.get_by_text("100%: Finished")).to_have_count(1)
        expect(page.locator("a[href*='/artifacts/artifact/']")).to_have_count(2)
        page.screenshot(path=tmp_path / "artifacts.png")
        page.get_by_role("link", name=re.compile("report")).last.click()
        expect(
            page.get_by_role("cell", name="there was no champion to compare with")
        ).to_have_count(3, timeout=30_000)
        expect(page.get_by_role("cell", name=corpus.name, exact=True).first).to_be_visible()
        assert page.locator("table :is(img, i, em, strong, a)").count() == 0
        page.screenshot(path=tmp_path / "report.png")

        # A first run has no trend, so the plot is tested in a separate artifact.
        trend = build_trend_table(
            [Curve("fast", "新闻<b>&.txt", "dev", {1: 95, 2: 96}, frozenset([1]))]
        )
        response = service.api.post(
            "/artifacts/", json={"type": "markdown", "data": format_markdown([trend])}
        )
        page.goto(f"{service.prefect}/v2/artifacts/artifact/{response.json()['id']}")
        plot = page.get_by_role("img", name="fast on 新闻<b>&.txt (dev)")
        assert plot.evaluate("image => image.decode().then(() => image.naturalWidth)") > 0
        page.screenshot(path=tmp_path / "plot.png")

        page.goto(re.search(r"MLflow UI: +(\S+)", service.printed)[1])
        for model in ("hgnseg", "clnn", "fast"):
            expect(page.get_by_role("link", name=model).first).to_be_visible(timeout=60_000)
        page.screenshot(path=tmp_path / "mlflow.png")
