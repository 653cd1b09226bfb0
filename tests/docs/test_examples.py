"""The code blocks of the manual and the READMEs."""

import doctest
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pyarrow.parquet as pq
import pytest
import yaml
from registered import add_version, create_registry
from support import make_corpus, make_graphs, make_vocabulary, read_peoples_daily, train_tiny_model
from tagged_bundle import add_peoples_daily_tagger
from typer.main import get_command

from cwsflow.cli import app
from cwsflow.conf.loading import load_settings
from cwsflow.conf.study import Study

ROOT = Path(__file__).parents[2]
CODE_BLOCK = re.compile(
    r"^(<!-- not run: .+? -->\n)?```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL
)


def find_code_blocks(*languages):
    """Map the relative path of each page to its (language, code) pairs, omitting empty lists."""
    pages = {
        str(path.relative_to(ROOT)): [
            (language, code)
            for exclusion, language, code in CODE_BLOCK.findall(path.read_text("utf-8"))
            if language in languages and not exclusion
        ]
        for path in sorted([*ROOT.glob("README*.md"), *ROOT.glob("docs/**/*.md")])
    }
    return {page: blocks for page, blocks in pages.items() if blocks}


def parametrize_pages(*languages):
    pages = find_code_blocks(*languages)
    return pytest.mark.parametrize("blocks", list(pages.values()), ids=list(pages))


@pytest.fixture(scope="module")
def example_workspace(tmp_path_factory):
    """A workspace whose champion of `fast` is trained on the demo's corpus."""
    bundle = tmp_path_factory.mktemp("bundle")
    train_tiny_model("fast", read_peoples_daily(2000), bundle, epochs=3)
    add_peoples_daily_tagger(bundle, 2000)
    registry = create_registry(tmp_path_factory.mktemp("workspace"))
    registry.promote_version(add_version(registry, bundle, "example"))
    return registry.workspace.root


@pytest.fixture
def example_directory(example_workspace, tmp_path, monkeypatch):
    """A working directory with the graph shard that one example reads."""
    monkeypatch.setenv("CWSFLOW_WORKSPACE", str(example_workspace))
    monkeypatch.chdir(tmp_path)
    lines = make_corpus(40)
    (tmp_path / "parsed/graphs").mkdir(parents=True)
    pq.write_table(make_graphs(lines, make_vocabulary(lines)), "parsed/graphs/part-0000000.parquet")


def run_console_block(code):
    """Run the lines that begin with `$ `, and compare their output with the other lines."""
    lines = code.splitlines(keepends=True)
    script = f'cwsflow() {{ {shlex.quote(sys.executable)} -m cwsflow "$@"; }}\n'
    script += "".join(line.removeprefix("$ ") for line in lines if line.startswith("$ "))
    expected = "".join(line for line in lines if not line.startswith("$ "))
    command = ["bash", "-e", "-o", "pipefail", "-c", script]
    result = subprocess.run(command, input="", capture_output=True, encoding="utf-8")
    assert result.returncode == 0, result.stderr
    assert doctest.OutputChecker().check_output(expected, result.stdout, doctest.ELLIPSIS), (
        result.stdout
    )


def run_python_blocks(blocks):
    """Run the blocks as one doctest. A new process keeps their global state out of other tests."""
    examples = [">>> import contextlib, io\n"]
    for language, code in blocks:
        silent_code = f">>> with contextlib.redirect_stdout(io.StringIO()): exec({code!r})\n"
        examples.append(code if language == "pycon" else silent_code)
    Path("examples.txt").write_text("\n".join(examples), "utf-8")
    command = [sys.executable, "-X", "utf8", "-m", "doctest", "-o", "ELLIPSIS", "examples.txt"]
    result = subprocess.run(command, capture_output=True, encoding="utf-8")
    assert result.returncode == 0, result.stdout + result.stderr


@parametrize_pages("console", "python", "pycon")
@pytest.mark.usefixtures("example_directory")
def test_examples_give_the_documented_output(blocks):
    for language, code in blocks:
        if language == "console":
            run_console_block(code)
    run_python_blocks([(language, code) for language, code in blocks if language != "console"])


@parametrize_pages("sh")
def test_commands_have_valid_options_and_settings(blocks):
    script = "".join(code for _, code in blocks).replace("\\\n", " ")
    for line in re.findall(r"^(?:\w+=\S+ |.*\| )?cwsflow (.+)", script, re.MULTILINE):
        command, arguments = get_command(app), shlex.split(line, comments=True)
        while hasattr(command, "commands"):
            command = command.commands[arguments.pop(0)]
        parser = command.make_parser(command.context_class(command))
        _, extra_arguments, _ = parser.parse_args(arguments)
        assert extra_arguments == []
        load_settings(overrides=re.findall(r"--set (\S+)", line))


@parametrize_pages("yaml")
def test_yaml_examples_are_valid(blocks, tmp_path):
    path = tmp_path / "example.yaml"
    for _, code in blocks:
        path.write_text(code, "utf-8")
        if "variants" in (content := yaml.safe_load(code)):
            Study.model_validate(content)
        else:
            load_settings(files=[path])
