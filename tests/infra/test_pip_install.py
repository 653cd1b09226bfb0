import runpy

from compose_hosts import INFRA


def test_progress_names_the_phase_of_pip():
    describe_progress = runpy.run_path(str(INFRA / "pip_install.py"))["describe_progress"]
    output = "Collecting numpy>=2 (from cwsflow)\n  Downloading numpy.whl\nCollecting ltp-core\n"
    assert describe_progress(output, 0) == "Resolving and downloading: 2 packages, last ltp-core"
    output += "Installing collected packages: numpy, ltp-core, cwsflow\n"
    assert describe_progress(output, 1) == "Installing: 1 of 3 packages"


def test_a_failure_of_pip_prints_its_error(tmp_path, capsys):
    install_packages = runpy.run_path(str(INFRA / "pip_install.py"))["install_packages"]
    assert install_packages(["--no-index", "absent-package"], tmp_path / "install.log") == 1
    assert "No matching distribution found for absent-package" in capsys.readouterr().err
