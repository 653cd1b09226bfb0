"""Model wheels, installed by pip and run without cwsflow's other dependencies."""

import ast
import json
import os
import shutil
import subprocess
import sys
import zipfile
import zlib
from importlib.metadata import distribution, distributions
from pathlib import Path

import pytest
from interpreters import find_interpreter
from packaging.requirements import Requirement
from registered import add_version, create_registry
from support import run_cli
from tagged_bundle import copy_with_tagger

import cwsflow
from cwsflow.conf.workspace import Workspace
from cwsflow.model.bundle import read_manifest, read_words, write_manifest
from cwsflow.model.lexicon.word_list_sources import read_license_notice
from cwsflow.tasks.registry.runtime_code import LIBRARIES, list_imports
from cwsflow.wheels import build_wheel, collect_wheel_sources

TEXT = "今天我们去北京研究历史。"
# Only Arrow columns, Parquet, Zstandard and S3 need pyarrow. The tests run wheels without it.
ARROW_FILES = {
    *("cli/destination.py", "model/segmenter/segmenter.py"),
    *(f"model/files/{name}.py" for name in ("file_splits", "paths", "s3", "tables")),
    *(f"model/writers/{name}.py" for name in ("arrow", "columns", "parquet")),
}
OPTIONAL_LIBRARIES = dict.fromkeys(ARROW_FILES, "pyarrow") | {"jieba/whoosh_analyzer.py": "whoosh"}
ENVIRONMENT = {"HOME": os.devnull}
NEWS_SCRIPT = f"""
import importlib.util, json, news
segmenter = news.load(dictionary=["北京研究"])
absent = ["cwsflow", "torch", "ray", "prefect", "mlflow", "jieba", "pyarrow"]
words = segmenter.cut({TEXT!r})
print(json.dumps([segmenter.version, words, *map(importlib.util.find_spec, absent)]))
"""


def test_runtime_files_import_only_each_other_and_declared_libraries():
    files = collect_wheel_sources()
    assert {path for path in files if not path.startswith(("model/", "jieba/"))} == {
        *("standalone.py", "standalone_cli.py", "cli/destination.py")
    }
    assert not {"model/catalog.py", "model/fast/training.py"} & set(files)
    for path, source in files.items():
        if path.endswith(".py"):
            # Under another package's name, an absolute import of cwsflow appears as a third party.
            package = ".".join(["packaged", *Path(path).parts[:-1]])
            names = {name.partition(".")[0] for name in list_imports(source, package)}
            optional_names = {OPTIONAL_LIBRARIES.get(path)} - {None}
            assert names - {"packaged", *LIBRARIES, *sys.stdlib_module_names} == optional_names, (
                path
            )
            tree = ast.parse(source.read_bytes())
            identifiers = {
                getattr(node, "id", None) or getattr(node, "attr", None) for node in ast.walk(tree)
            }
            # The exception imports `jieba/__init__.py`, which the wheel always has.
            has_dynamic_import = bool(identifiers & {"__import__", "import_module"})
            assert has_dynamic_import == (path == "jieba/path_entry/jieba.py"), path


def install_wheels(directory, *wheels):
    """Install `wheels` in a new virtual environment, and return its interpreter.

    That is Python 3.15, if it exists and `make setup` has downloaded its libraries. Otherwise it is
    this interpreter, with symbolic links to its libraries.
    """
    libraries = Path(sys.prefix, "wheels-3.15")
    interpreter = libraries.is_dir() and find_interpreter("3.15")
    command = [interpreter or sys.executable, "-m", "venv", "--without-pip", directory]
    subprocess.run(command, check=True)
    python = directory / "bin" / "python"
    pip = [sys.executable, "-m", "pip", "--python", python, "install", "--quiet", "--no-compile"]
    options = ["--find-links", libraries] if interpreter else ["--no-deps"]
    subprocess.run([*pip, "--no-index", *options, *wheels], check=True, env=ENVIRONMENT)
    if not interpreter:
        link_dependencies(next(directory.glob("lib/*/site-packages")))
    return python


def link_dependencies(site):
    packages = list(distributions(path=[str(site)]))
    for package in packages:
        for requirement in map(Requirement, package.requires or ()):
            if not requirement.marker or requirement.marker.evaluate({"extra": ""}):
                packages.append(library := distribution(requirement.name))
                for name in {file.parts[0] for file in library.files} - {".."}:
                    if not (site / name).exists():
                        (site / name).symlink_to(library.locate_file(name))


@pytest.fixture(scope="module")
def news_wheel(bundles, tmp_path_factory):
    """A wheel named `news` from the command line, and its bundle, with tags and a dictionary."""
    directory = tmp_path_factory.mktemp("news")
    bundle = copy_with_tagger(bundles["fast"], directory / "bundle", {"今天我们": "nz"})
    registry = create_registry(workspace := directory / "workspace")
    registry.promote_version(add_version(registry, bundle, "with a dictionary"))
    result = run_cli(
        "models", "package", "fast", "--name", "news", "-o", directory, "--workspace", workspace
    )
    return Path(result.stdout.strip()), bundle


@pytest.fixture(scope="module")
def run_installed(news_wheel, character_bundle, tmp_path_factory):
    """A function that runs Python with `news`, after its build step, and with `characters`."""
    directory = tmp_path_factory.mktemp("installation")
    second_wheel = build_wheel(str(character_bundle), "characters", directory, Workspace(directory))
    python = install_wheels(directory / "venv", news_wheel[0], second_wheel)

    def run_python(*arguments, stdin="", status=0):
        """Return standard output, or standard error if the expected `status` is not 0."""
        command = [python, "-I", "-X", "utf8", "-W", "error::DeprecationWarning", *arguments]
        result = subprocess.run(
            command, input=stdin, capture_output=True, encoding="utf-8", env=ENVIRONMENT
        )
        assert result.returncode == status, result.stderr
        return result.stderr if status else result.stdout

    run_python("-m", "news")
    return run_python


def test_a_wheel_runs_without_cwsflow(news_wheel, run_installed):
    wheel, bundle = news_wheel
    assert wheel.name.startswith("news-1+")
    expected = cwsflow.load(bundle, ["北京研究"]).cut(TEXT)
    assert {"今天我们", "北京研究"} < set(expected)
    assert json.loads(run_installed("-c", NEWS_SCRIPT)) == ["fast:1", expected, *[None] * 7]


def test_the_wheels_are_tested_on_python_3_15(run_installed):
    libraries = Path(sys.prefix, "wheels-3.15")
    if not (find_interpreter("3.15") and libraries.is_dir()):
        pytest.skip(f"needs python3.15 on PATH, and {libraries}, which `make setup` downloads")
    assert run_installed("--version").startswith("Python 3.15")


def test_two_wheels_run_in_one_process(news_wheel, character_bundle, run_installed):
    script = f"""
import json, characters, news
print(json.dumps([module.load().cut({TEXT!r}) for module in (news, characters, news)]))
"""
    expected = [cwsflow.load(bundle).cut(TEXT) for bundle in (news_wheel[1], character_bundle)]
    assert expected[0] != expected[1]
    assert json.loads(run_installed("-c", script)) == [*expected, expected[0]]


def test_after_the_build_step_a_wheel_compiles_nothing_on_another_cpu(
    news_wheel, run_installed, tmp_path
):
    (path := tmp_path / "words.txt").write_text("历史 2\n", "utf-8")
    script = f"""
import contextlib, io, json, pickle, sys
from llvmlite import binding
binding.get_host_cpu_name = lambda: "generic"
from numba.core import event
text, path, results = {TEXT!r}, {str(path)!r}, []
with event.install_recorder("numba:compile") as compiled:
    import news, news.standalone_cli
    from news.jieba import analyse, dt, posseg
    for segmenter in (news.load(), pickle.loads(pickle.dumps(news.load(["北京研究"])))):
        results.append(segmenter.cut(text))
        segmenter.split_words("历史")
        segmenter.add_words("ab", force=True, tag="nz")
        for other in (text, text * 5000, "", "www.a.cn e\u0301 👍🏽 abc"):
            segmenter.cut(other), segmenter.cut_batch([other])
            segmenter.tokenize_batch([other], True)
            segmenter.tokenize(other), segmenter.tokenize(other, True), segmenter.cut_lines(other)
            segmenter.analyze_text(other), segmenter.analyze_text(other, ["历史"])
            segmenter.tag_words(other), segmenter.tag_batch([other])
            segmenter.extract_keywords(other, allowed_tags=["n"])
    dt.lcut(text, cut_all=True), dt.lcut_for_search(text, HMM=False), posseg.lcut(text, HMM=False)
    analyse.extract_tags(text), analyse.textrank(text), analyse.TFIDF(path).extract_tags(text)
    with contextlib.redirect_stdout(io.TextIOWrapper(io.BytesIO())):
        for options in (["--search"], ["--pos"], ["--pos", "--format", "jsonl"]):
            sys.argv[1:] = ["segment", path, "--dict", path, *options]
            news.standalone_cli.main()
print(json.dumps([results, [str(record.data) for _, record in compiled.buffer]]))
"""
    expected = [cwsflow.load(news_wheel[1], words).cut(TEXT) for words in (None, ["北京研究"])]
    assert json.loads(run_installed("-c", script)) == [expected, []]


def test_a_wheel_replaces_jieba_in_a_program_and_its_workers(news_wheel, run_installed):
    program = Path(__file__).with_name("jieba") / "unchanged_program.py"
    script = f"""
import runpy, news.jieba
news.jieba.install_as_jieba()
runpy.run_path({str(program)!r}, run_name="__main__")
"""
    segmenter = cwsflow.load(news_wheel[1], [("北京研究", "keep", "nt")])
    tags = [token.tag for token in segmenter.tag_words(TEXT)]
    keywords = [word for word, _ in segmenter.extract_keywords(TEXT)]
    expected = ["news.jieba", segmenter.cut(TEXT), [*tags[:-1], "x"], keywords]
    assert json.loads(run_installed("-c", script)) == [expected] * 3


@pytest.mark.parametrize("options", [[], ["--pos"], ["--search", "--format", "jsonl"]])
def test_segment_gives_the_output_of_cwsflow(news_wheel, run_installed, tmp_path, options):
    (text_path := tmp_path / "text.txt").write_bytes(f"{TEXT}\r\n\r\n{TEXT}".encode("gbk"))
    (dictionary_path := tmp_path / "words.txt").write_text("北京研究 3 nt\n", "utf-8")
    arguments = ["segment", text_path, "--dict", dictionary_path, *options]
    expected = run_cli(*arguments, "--model", news_wheel[1]).stdout
    assert ("北京研究/nt" if "--pos" in options else "北京研究") in expected
    assert run_installed("-m", "news", *arguments) == expected


def test_segment_reads_standard_input_and_reports_errors_in_one_line(run_installed, tmp_path):
    assert run_installed("-m", "news", "segment", stdin="研究历史\n") == "研究 历史\n"
    (parquet_path := tmp_path / "text.parquet").write_bytes(b"PAR1")
    for module, arguments, message in [
        ("news", ["--dict", tmp_path / "missing.txt"], "missing.txt"),
        ("news", [parquet_path], "pip install pyarrow"),
        ("characters", ["--pos"], "has no part-of-speech tagger"),
    ]:
        (line,) = run_installed("-m", module, "segment", *arguments, status=1).splitlines()
        assert line.startswith("error: ")
        assert message in line


def test_a_wheel_declares_the_notice_of_its_word_lists(bundles, tmp_path):
    bundle = Path(shutil.copytree(bundles["fast"], tmp_path / "bundle"))
    (bundle / "NOTICE").write_text(notice := read_license_notice("jieba,cedict"), "utf-8")
    write_manifest(bundle, read_words(bundle), **read_manifest(bundle))
    wheel = build_wheel(str(bundle), "news", tmp_path, Workspace(tmp_path / "workspace"))
    (package,) = distributions(path=[str(wheel)])
    assert package.metadata["License-File"] == "NOTICE"
    assert package.read_text("licenses/NOTICE") == notice


def test_wheel_version_depends_only_on_content(bundles, character_bundle, registry, tmp_path):
    bundle_directories = [bundles["fast"], bundles["fast"], character_bundle]
    first, rebuilt, other = (
        build_wheel(str(bundle), "news", tmp_path / str(index), registry.workspace)
        for index, bundle in enumerate(bundle_directories)
    )
    assert first.read_bytes() == rebuilt.read_bytes()
    assert first.name == rebuilt.name != other.name


@pytest.mark.parametrize(
    "name", ["my-model", "3d", "a.b", "../a", "class", "json", "jieba", "NumPy", "分词"]
)
def test_invalid_module_name_is_rejected(registry, tmp_path, name):
    with pytest.raises(cwsflow.InputError, match="name"):
        build_wheel("fast", name, tmp_path, registry.workspace)


def test_only_a_valid_fast_model_is_packaged(bundles, registry, tmp_path):
    for reference, message in {str(bundles["clnn"]): "only fast", "fast:3": "corrupt"}.items():
        with pytest.raises(cwsflow.InputError, match=message):
            build_wheel(reference, "news", tmp_path, registry.workspace)
    assert not any(tmp_path.iterdir())


def test_a_wheel_of_an_earlier_bundle_has_no_private_word(bundles, tmp_path):
    bundle = shutil.copytree(bundles["fast"], tmp_path / "bundle")
    manifest = json.loads((bundle / "bundle.json").read_bytes())
    (bundle / "words.json").write_bytes(words_json := b'["13812345678","tea"]')
    manifest["crc32"]["words.json"] = zlib.crc32(words_json)
    (bundle / "bundle.json").write_text(json.dumps(manifest))
    with zipfile.ZipFile(build_wheel(str(bundle), "old", tmp_path, Workspace(tmp_path))) as wheel:
        assert json.loads(wheel.read("old/bundle/words.json"))[1] == "tea"
        assert not any(b"13812345678" in wheel.read(name) for name in wheel.namelist())
