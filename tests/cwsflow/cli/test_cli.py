import re
from pathlib import Path

from support import run_cli

ROOT = Path(__file__).parents[3]


def test_version_matches_the_latest_changelog_entry():
    latest_version = re.search(r"## (\S+)", (ROOT / "CHANGELOG.md").read_text("utf-8"))[1]
    assert run_cli("--version").stdout == f"cwsflow {latest_version}\n"
