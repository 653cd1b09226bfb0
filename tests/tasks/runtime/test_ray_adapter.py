"""Starting a private Ray, through the private API that `ray_adapter` uses.

Each test runs a script, because the test process may already be connected to the shared Ray.
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

from support import wait_until

PREAMBLE = """
import json, os, sys, psutil
from pathlib import Path
from cwsflow.tasks.runtime.connection import bind_ray_to_loopback, open_ray_session
from cwsflow.tasks.runtime.environment import set_library_defaults
set_library_defaults()
bind_ray_to_loopback()
import ray

def list_programs():
    children = psutil.Process().children(recursive=True)
    return [" ".join(p.cmdline()[:3]) for p in children if p.status() != psutil.STATUS_ZOMBIE]
"""


def run_script(script, **variables):
    """Return the JSON list that the script prints. Ray's workers may print other lines."""
    environment = {k: v for k, v in os.environ.items() if not k.startswith("RAY_")} | variables
    command = [sys.executable, "-P", "-c", PREAMBLE + script]
    lines = subprocess.check_output(command, env=environment).splitlines()
    return json.loads(next(line for line in lines if line.startswith(b"[")))


def test_a_node_starts_without_optional_processes_and_before_its_agent(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(f"""
import os, sys, time
if any(argument.endswith("agent/main.py") for argument in sys.orig_argv):
    open("{tmp_path}/agent-blocked", "w").close()
    while not os.path.exists("{tmp_path}/node-started"):
        time.sleep(0.05)
""")
    script = f"""
with open_ray_session(""):
    Path("{tmp_path}/node-started").touch()
    task = ray.remote(runtime_env={{"env_vars": {{"PROBE": "set"}}}})(
        lambda: [os.environ["PROBE"], os.nice(0)]
    )
    print(json.dumps([ray.get(task.remote()), list_programs()]))
"""
    search_path = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))
    worker_state, programs = run_script(script, PYTHONPATH=search_path)
    assert (tmp_path / "agent-blocked").exists()
    assert worker_state == ["set", os.nice(0)]
    assert any("raylet" in program for program in programs)
    assert not [p for p in programs if re.search(r"ray/dashboard|Dashboard|/monitor\.py", p)]


def test_a_start_that_times_out_is_retried_under_a_long_tmpdir(tmp_path):
    temp_directory = tmp_path / ("临时 files " * 12).strip()
    temp_directory.mkdir()
    script = """
from ray._private import services
get_node = services.get_node

def time_out(*_):
    services.get_node = get_node
    raise Exception("The current node timed out during startup.")

services.get_node = time_out
with open_ray_session(""):
    result = ray.get(ray.remote(lambda: os.environ["TMPDIR"]).remote())
    socket_path, programs = ray.nodes()[0]["RayletSocketName"], list_programs()
print(json.dumps([services.get_node is get_node, result, socket_path, programs, list_programs()]))
"""
    has_timed_out, worker_tmpdir, socket_path, programs, leaked_programs = run_script(
        script, TMPDIR=str(temp_directory)
    )
    assert has_timed_out and worker_tmpdir == str(temp_directory)
    assert sum("gcs_server" in program for program in programs) == 1
    assert leaked_programs == []
    assert not Path(socket_path).parents[3].exists()
    wait_until(lambda: not list(temp_directory.iterdir()), 60)


def test_the_private_trainer_starts_only_its_controller_and_its_workers(tmp_path):
    script = f"""
from ray.train import RunConfig
from cwsflow.tasks.runtime.rendezvous import PrivateTrainer
with open_ray_session(""):
    run_config = RunConfig(storage_path="{tmp_path}")
    PrivateTrainer(lambda: Path("{tmp_path}/trained").touch(), run_config=run_config).fit()
    actors = ray._private.state.actors().values()
    print(json.dumps([actor["ActorClassName"] for actor in actors]))
"""
    actor_classes = set(run_script(script, RAY_TRAIN_ENABLE_PREEMPTION_WATCHER="0"))
    assert (tmp_path / "trained").exists()
    assert actor_classes == {"TrainController", "SynchronizationActor", "RayTrainWorker"}
