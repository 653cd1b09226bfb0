"""Runs the services of infra/compose.yaml as processes on simulated hosts, without Docker.

A host has its own network, process and mount namespaces. It runs as user 1000 in a private root
directory, where only programs and libraries are shared, read-only. Each Compose network is a
bridge with no external route.
"""

import os
import re
import secrets
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil
import pytest
import yaml

ROOT = Path(__file__).parents[1]
INFRA = ROOT / "infra"
PROGRAMS = {
    "ip": "apt-get install iproute2",
    "bwrap": "apt-get install bubblewrap",
    "nsenter": "apt-get install util-linux",
    "setpriv": "apt-get install util-linux",
    "wget": "apt-get install wget",
    "postgres": "apt-get install postgresql, and add /usr/lib/postgresql/*/bin to PATH",
    "weed": "micromamba create -p DIR -c conda-forge seaweedfs, and add DIR/bin to PATH",
}
USER = 1000
AS_USER = ["setpriv", f"--reuid={USER}", f"--regid={USER}", "--clear-groups"]
SYSTEM = ["/usr", "/bin", "/sbin", "/lib", "/lib64", "/sys"]
SYSTEM += ["/etc/alternatives", "/etc/ld.so.cache", "/etc/ssl/certs"]
# The entry points of the two third-party images.
POSTGRES = """export PGDATA=/var/lib/postgresql/data
echo "$POSTGRES_PASSWORD" > /tmp/password
initdb --username="$POSTGRES_USER" --pwfile=/tmp/password --encoding=UTF8 --no-sync
echo "host all all all scram-sha-256" > $PGDATA/pg_hba.conf
echo "CREATE DATABASE $POSTGRES_USER" | postgres --single postgres
exec postgres -h '*' -k /tmp"""
ENTRY_POINTS = {"postgres": ["sh", "-ec", POSTGRES], "chrislusf/seaweedfs": ["weed"]}


def find_program_directories():
    missing = [
        f"{name}: {instruction}" for name, instruction in PROGRAMS.items() if not shutil.which(name)
    ]
    missing += ["root, to create namespaces"] * (os.geteuid() != 0)
    if missing:
        pytest.fail("\n  ".join(["The cluster test needs:", *missing]), pytrace=False)
    directories = [Path(shutil.which(name)).resolve().parent for name in reversed(PROGRAMS)]
    return [Path(sys.executable).parent, *dict.fromkeys(directories)]


def read_services(variables):
    """Return compose.yaml's services, with `variables` in place of the values in `.env`."""

    def substitute_variable(match):
        return variables[match[1]] if match[2] == "?" else variables.get(match[1], match[3])

    text = re.sub(
        r"\$\{(\w+):([-?])([^}]*)\}", substitute_variable, (INFRA / "compose.yaml").read_text()
    )
    return yaml.safe_load(text)["services"]


def read_image_environment():
    (statement,) = re.findall(r"^ENV (?:.*\\\n)*.*", (INFRA / "Dockerfile").read_text(), re.M)
    return dict(re.findall(r"(\w+)=(\S+)", statement))


def run_ip(*arguments):
    subprocess.run(["ip", *arguments], check=True)


class Host:
    """One replica of a service."""

    def __init__(self, name, service, parent_directory, namespace, programs):
        self.name, self.service, self.namespace = name, service, namespace
        self.root, self.log = parent_directory / name, parent_directory / f"{name}.log"
        self.addresses, self.process = {}, None
        self.shared = {ROOT, Path(sys.prefix), Path(sys.base_prefix)}
        self.shared |= {
            directory.parent for directory in programs if f"/{directory.parts[1]}" not in SYSTEM
        }
        self.environment = read_image_environment() | service.get("environment", {})
        self.environment |= {
            "PATH": os.pathsep.join(["/opt/bin", *map(str, programs), "/usr/bin", "/bin"]),
            "HOME": "/home/cwsflow",
            "LANG": "C.UTF-8",
            "PYTHONPATH": str(ROOT),
            "NUMBA_CACHE_DIR": "/kernels",
        }

    def install(self, neighbors, kernels):
        """Populate the root directory. `neighbors` maps each reachable host name to its address."""
        shutil.copytree(kernels, self.root / "kernels")
        hosts = {"localhost": "127.0.0.1"} | neighbors
        self.write("/etc/hosts", "".join(f"{address} {name}\n" for name, address in hosts.items()))
        self.write("/etc/nsswitch.conf", "hosts: files\n")
        self.write("/etc/passwd", f"cwsflow:x:{USER}:{USER}::/home/cwsflow:/bin/sh\n")
        self.write("/home/cwsflow/ray_bootstrap_config.yaml", "{}")  # see the Dockerfile
        self.write("/opt/bin/cwsflow-driver", (INFRA / "driver.sh").read_text()).chmod(0o755)
        directories = ["/tmp", "/home/cwsflow", "/workspace"]
        for source, target, *_ in (volume.split(":") for volume in self.service.get("volumes", ())):
            if source.startswith("./"):
                self.write(target, (INFRA / source).read_text())
            else:
                directories.append(target)
        # bwrap would create the parents of a shared directory with access for root only.
        for directory in [*directories, *self.shared]:
            self.path(directory).mkdir(parents=True, exist_ok=True)
        for path in [self.root, *self.root.rglob("*")]:
            os.chown(path, USER, USER)

    def path(self, host_path):
        return self.root / Path(host_path).relative_to("/")

    def write(self, host_path, text):
        (path := self.path(host_path)).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8")
        return path

    def start(self):
        sandbox = ["bwrap", "--die-with-parent", "--unshare-pid", "--unshare-ipc", "--unshare-uts"]
        sandbox += ["--hostname", self.name, "--bind", self.root, "/", "--chdir", "/home/cwsflow"]
        sandbox += ["--proc", "/proc", "--dev", "/dev", "--perms", "1777", "--tmpfs", "/dev/shm"]
        for directory in [*SYSTEM, *sorted(self.shared)]:
            sandbox += ["--ro-bind-try", directory, directory]
        entry_point = ENTRY_POINTS.get(self.service["image"].partition(":")[0], [])
        command = [*sandbox, *AS_USER, *entry_point, *self.service.get("command", ())]
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                [shutil.which("ip"), "netns", "exec", self.namespace, *command],
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def list_processes(self):
        """Return the host's processes, starting with its init process."""
        with suppress(psutil.NoSuchProcess):
            return psutil.Process(self.process.pid).children(recursive=True)
        return []

    def has_process(self, title):
        for process in self.list_processes():
            with suppress(psutil.Error):
                if title in " ".join(process.cmdline()):
                    return True
        return False

    def power_off(self):
        """Kill the init process, which terminates every process in its namespace."""
        if self.process and self.process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                [*self.list_processes(), self.process][0].kill()
            self.process.wait()

    def run(self, *command, check=True):
        """Run a command on this host, like `docker compose exec`."""
        processes = self.list_processes()
        assert processes, f"{self.name} has exited:\n{self.log.read_text()}"
        nsenter = ["nsenter", f"--target={processes[0].pid}", "--mount", "--net", "--pid", "--ipc"]
        result = subprocess.run(
            [*nsenter, "--uts", "--wdns=/home/cwsflow", *AS_USER, *command],
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            timeout=900,
        )
        assert not (check and result.returncode), result.stdout + result.stderr
        return result

    def is_condition_met(self, condition):
        """Return whether this host satisfies `condition`, a `depends_on` condition of Compose."""
        if self.process is None:
            return False
        status = self.process.poll()
        if condition == "service_completed_successfully":
            assert not status, self.log.read_text()
            return status == 0
        assert status is None, f"{self.name} has exited:\n{self.log.read_text()}"
        test = self.service["healthcheck"]["test"][1:]
        return bool(self.list_processes()) and not self.run(*test, check=False).returncode


class Deployment:
    def __init__(self, hosts, secrets):
        self.hosts, self.secrets = hosts, secrets

    def __getitem__(self, service):
        """Return the first replica of `service`."""
        return self.hosts[service][0]

    def up(self, *services):
        """Start each service as soon as those that it depends on are ready."""
        pending, ready = list(services), set()
        deadline = time.monotonic() + 600
        while pending:
            assert time.monotonic() < deadline, f"{pending} could not start"
            dependencies = {name: self[name].service.get("depends_on", {}) for name in pending}
            conditions = {
                name: dependency["condition"]
                for depends_on in dependencies.values()
                for name, dependency in depends_on.items()
            }
            for name, condition in conditions.items():
                if name not in ready and self[name].is_condition_met(condition):
                    ready.add(name)
            for name in [name for name in pending if dependencies[name].keys() <= ready]:
                pending.remove(name)
                for host in self.hosts[name]:
                    host.start()
            time.sleep(1)


@contextmanager
def create_deployment(directory, kernels, **variables):
    """Yield a `Deployment` whose hosts are connected but not yet started.

    The directory `kernels` caches numba's compiled code between runs. Each host gets a copy of it.
    """
    programs = find_program_directories()
    names = re.findall(r"\$\{(\w+):\?", (INFRA / "compose.yaml").read_text())
    generated_secrets = {name: secrets.token_hex(16) for name in names}
    switch = f"cwsflow-{secrets.token_hex(4)}"
    hosts = {
        name: [
            Host(f"{name}-{number}", service, directory, f"{switch}-{name}-{number}", programs)
            for number in range(1, service.get("deploy", {}).get("replicas", 1) + 1)
        ]
        for name, service in read_services(generated_secrets | variables).items()
    }
    all_hosts = [host for replicas in hosts.values() for host in replicas]
    with ExitStack() as cleanup:
        for namespace in [switch, *(host.namespace for host in all_hosts)]:
            run_ip("netns", "add", namespace)
            cleanup.callback(run_ip, "netns", "delete", namespace)
        _connect_hosts(switch, all_hosts)
        for host in all_hosts:
            neighbors = {
                name: address
                for service, replicas in hosts.items()
                for other in replicas
                for network, address in other.addresses.items()
                for name in (service, other.name)
                if network in host.addresses
            }
            host.install(neighbors, kernels)
            cleanup.callback(shutil.copytree, host.path("/kernels"), kernels, dirs_exist_ok=True)
            cleanup.callback(host.power_off)
        yield Deployment(hosts, generated_secrets)


def _connect_hosts(switch, hosts):
    networks = sorted({network for host in hosts for network in host.service["networks"]})
    for network in networks:
        run_ip("-n", switch, "link", "add", network, "up", "type", "bridge")
    for number, host in enumerate(hosts, 2):
        run_ip("-n", host.namespace, "link", "set", "lo", "up")
        for network in host.service["networks"]:
            subnet = networks.index(network)
            host.addresses[network], port = f"10.99.{subnet}.{number}", f"port{subnet}-{number}"
            peer = ["peer", "name", network, "netns", host.namespace]
            run_ip(
                "-n", switch, "link", "add", port, "master", network, "up", "type", "veth", *peer
            )
            run_ip(
                "-n", host.namespace, "addr", "add", f"{host.addresses[network]}/24", "dev", network
            )
            run_ip("-n", host.namespace, "link", "set", network, "up")
