import subprocess
import sys

import pytest
from distributed import LocalCluster

from decal import DecalError
from decal.utils.parallel import cluster, map_on_cluster


@pytest.mark.slow
def test_a_scheduler_with_no_workers_is_named_and_given_up(monkeypatch, capsys):
    monkeypatch.setattr(cluster, "PATIENCE_SECONDS", 0)
    local = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=0, **local) as empty, pytest.raises(DecalError, match="no workers"):
        list(map_on_cluster(abs, [(-1,)], empty.scheduler_address))
    assert "has no workers. Waiting" in capsys.readouterr().err


@pytest.mark.slow
def test_a_worker_ends_with_a_parent_that_did_not_start_it_directly():
    """On Windows, a virtual environment's launcher stands between the two."""
    wait = "import sys; sys.stdin.read()"
    with subprocess.Popen([sys.executable, "-c", wait], stdin=subprocess.PIPE) as parent:
        code = f"from decal.utils.parallel import become_worker; become_worker({parent.pid}); "
        line = [sys.executable, "-u", "-c", f"{code}print(); input(); print('alive'); {wait}"]
        with subprocess.Popen(
            line, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
        ) as worker:
            worker.stdout.readline()
            worker.stdin.write(b"\n")
            assert worker.stdout.readline().strip() == b"alive"
            parent.kill()
            assert worker.wait(60) == 1
