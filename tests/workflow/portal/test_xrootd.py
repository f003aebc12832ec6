"""Against Debian's xrootd-server. It listens on every address, so it gets a network of its own."""

import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import pytest

from redescent import store

pytestmark = pytest.mark.xrootd


@pytest.fixture
def network(private_network):
    pass


@pytest.fixture
def serve(project, portal):
    """Starts the server on a copy of the portal's files, which `nobody` may read."""
    del project.config["transport"]
    portal.server = "127.0.0.1:1094"
    folder, servers = Path(tempfile.mkdtemp()), []

    def start(checksums=True):
        for server in servers:
            server.wait()
        shutil.copytree(portal.root, folder / "data", dirs_exist_ok=True)
        lines = [f"oss.localroot {folder}/data", "all.export /eos r/o", f"all.adminpath {folder}"]
        lines += [f"all.pidpath {folder}", *(["xrootd.chksum adler32"] if checksums else [])]
        (folder / "config").write_text("\n".join(lines) + "\n")
        subprocess.run(["chown", "-R", "nobody", folder], check=True)
        command = ["xrootd", "-R", "nobody", "-I", "v4", "-c", "config", "-l", folder / "log"]
        servers.append(subprocess.Popen(command, cwd=folder))
        while True:
            assert servers[-1].poll() is None, (folder / "log").read_text()
            with suppress(OSError), socket.create_connection(("127.0.0.1", 1094)):
                return folder / "data" / "eos" / "opendata" / "atlas"
            time.sleep(0.05)

    start.servers = servers
    yield start
    for server in servers:
        server.kill()
        server.wait()
    shutil.rmtree(folder)


def bytes_on_loopback():
    lines = Path("/proc/thread-self/net/dev").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.split()[0] == "lo:")


def test_only_the_needed_columns_cross_the_network(project, portal, serve, assert_whole):
    portal.publish_events("W_3.root", "W", 250_000, n_varied=30)
    serve(checksums=False)
    project.snakemake("tables")
    assert_whole()
    assert {name for name, _, _ in portal.requests} == {"28100"}
    assert 1e6 < bytes_on_loopback() < portal.listed["W_3.root"]["size"] / 10

    address = "root://127.0.0.1:1094//eos/opendata/atlas/W_3.root"
    command = [Path(sys.executable).with_name("redescent"), "inspect", address]
    assert "CollectionTree_PFlow_: 250,000 rows" in subprocess.check_output(command, text=True)


@pytest.mark.parametrize(
    ("checksums", "message"), [(True, "checksum of root://"), (False, "cannot be read")]
)
def test_a_damaged_file_reaches_no_shard(project, portal, serve, assert_whole, checksums, message):
    portal.publish_events("W_3.root", "W", 100_000, n_varied=0)
    served = serve(checksums) / "W_3.root"
    whole = served.read_bytes()
    served.write_bytes(whole[:200_000] + bytes([whole[200_000] ^ 1]) + whole[200_001:])
    assert message in project.error("data", "--keep-going")
    assert len(list(store.SHARDS.glob("*.h5"))) == 1

    # The remedy that the message names fetches only what is missing.
    project.config["transport"] = "https"
    project.snakemake("data")
    assert_whole()
    assert {name for name, _, _ in portal.requests} == {"28100", "W_3.root"}


def test_reading_goes_on_when_the_server_is_back(project, portal, serve, assert_whole):
    portal.publish_events("W_3.root", "W", 3_000_000, n_varied=0)
    # All of that file can cross the loopback before the kill lands, so another must follow it.
    portal.publish_events("W_4.root", "W", 1000, n_varied=0)
    project.config["seconds_per_request"] = 0.2
    serve(checksums=False)
    process = project.start("data")
    project.wait_for(lambda: bytes_on_loopback() > 3e6, process)
    serve.servers[0].kill()
    log = lambda: "".join(path.read_text() for path in store.LOGS.glob("shard/*"))  # noqa: E731
    project.wait_for(lambda: "cannot be reached" in log(), process)
    serve(checksums=False)
    output, _ = process.communicate()
    assert process.returncode == 0, output
    assert_whole()


@pytest.mark.parametrize("silent", [False, True])
def test_a_blocked_port_names_the_setting(project, portal, serve, silent):
    with socket.socket() as firewall:
        firewall.bind(("127.0.0.1", 1094))
        if silent:
            firewall.listen()
        message = project.error("data")
    assert "127.0.0.1:1094 cannot be reached" in message
    assert "Set `transport: https`" in message
