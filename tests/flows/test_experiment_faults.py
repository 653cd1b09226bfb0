"""`cwsflow experiment` after its process was killed."""

import re

import pytest
from example_study import write_study
from support import CliProcess, get_modification_times, run_cli, wait_until

pytestmark = pytest.mark.faults


def test_a_killed_study_resumes_and_prints_its_comparison(tmp_path):
    workspace, command = tmp_path / "workspace", ["experiment", write_study(tmp_path)]
    with CliProcess(*command, cwd=tmp_path) as process:
        wait_until(lambda: len(list(workspace.glob("models/*/artifacts/bundle.whole"))) > 2)
        process.kill()
    assert not process.find_leaked_processes(60)
    completion_markers = workspace.glob("models/*/artifacts/*.whole")
    complete_file_times = {
        path: modification_time
        for marker in completion_markers
        for path, modification_time in get_modification_times(marker.with_suffix(""), "*").items()
    }

    result = run_cli(*command, cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    assert complete_file_times.items() <= get_modification_times(workspace, "models/**/*").items()
    assert len(list(workspace.glob("models/*"))) == 10
    (report_path,) = workspace.glob("experiments/example-*/report.md")
    assert str(report_path) in result.stdout
    assert re.search(r"untrained.* ± .* full +-\d+\.\d\d +-\d+\.\d\d to -", result.stdout)
