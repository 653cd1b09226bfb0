"""The built manual, and the links and source paths in every Markdown file."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from markdown.extensions.toc import slugify
from typer.main import get_command

from cwsflow.cli import app
from cwsflow.conf.loading import list_setting_fields

ROOT = Path(__file__).parents[2]
TOP_LEVEL_PAGES = sorted(ROOT.glob("*.md"))
PAGES = [*TOP_LEVEL_PAGES, *sorted(ROOT.glob("docs/**/*.md"))]
SOURCE_PATH = re.compile(
    r"(?<![\w/.-])(?:benchmarks|conf|cwsflow|docs|flows|infra|model|tasks|tests)/[\w/.-]*(?<!\.)"
)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    directory = tmp_path_factory.mktemp("site")
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", directory]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, encoding="utf-8")
    assert result.returncode == 0, result.stderr
    return directory


def test_every_setting_is_documented(site):
    page = (site / "reference/settings.html").read_text("utf-8")
    fields = dict(list_setting_fields())
    assert [key for key in fields if f"<code>{key}</code>" not in page] == []
    assert [key for key, field in fields.items() if not field.description] == []


def test_every_command_and_option_is_documented(site):
    page = (site / "reference/commands.html").read_text("utf-8")
    sections = dict(re.findall(r'<h2 id="cwsflow-([\w-]+)"(.*?)</table>', page, re.DOTALL))
    commands = dict(get_command(app).commands)
    commands |= {f"models-{name}": value for name, value in commands.pop("models").commands.items()}
    assert sections.keys() == commands.keys()
    for name, command in commands.items():
        visible = [parameter for parameter in command.params if not parameter.hidden]
        options = [option for p in visible for option in p.opts if option.startswith("-")]
        assert [option for option in options if option not in sections[name]] == []


def test_api_reference_has_the_segmenter_methods(site):
    page = (site / "reference/python.html").read_text("utf-8")
    for method in ("cut", "tokenize_batch", "spans", "add_words", "warm"):
        assert f'Segmenter.{method}"' in page


def test_pages_load_no_external_resources(site):
    external_resource = re.compile(r'<(?:link|script|img)\b[^>]*(?:href|src)="(?:https?:)?//[^"]*')
    for path in site.rglob("*.html"):
        page = path.read_text("utf-8")
        assert external_resource.findall(page) == []
        assert 'class="mermaid"' not in page  # the theme would download the renderer


@pytest.mark.parametrize("path", TOP_LEVEL_PAGES, ids=lambda path: path.name)
def test_links_outside_the_site_exist(path):
    for target, anchor in re.findall(r"]\((?!http)([^)#]*)#?([^)]*)\)", path.read_text("utf-8")):
        target_path = ROOT / target if target else path
        assert target_path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.+)", target_path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [slugify(heading, "-") for heading in headings]


def test_source_paths_exist():
    references = {
        (page.name, path) for page in PAGES for path in SOURCE_PATH.findall(page.read_text("utf-8"))
    }
    assert references
    assert {(page, path) for page, path in references if not (ROOT / path).exists()} == set()
