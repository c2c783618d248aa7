"""Dask and torchrun, with real processes on this machine's loopback address."""

import json
import os
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest
from support import TINY_OPTIONS, command, read_json, signal_and_wait, visible_files, wait_for

from synth import generate_dataset
from train.engine.checkpoint import read_checkpoint

pytestmark = pytest.mark.slow


def test_dask_gives_the_same_files_though_a_worker_is_killed():
    options = {"limit": 200, "size": 160}
    with ExitStack() as stack:

        def start(module, *arguments):
            line = command(
                f"distributed.cli.{module}", "--host", "127.0.0.1", "--no-dashboard", *arguments
            )
            process = stack.enter_context(subprocess.Popen(line, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
            return process

        local = ("--dashboard-address", "127.0.0.1:0")
        start("dask_scheduler", "--port", 0, "--scheduler-file", "scheduler.json", *local)
        wait_for(lambda: Path("scheduler.json").exists() and Path("scheduler.json").stat().st_size)
        address = read_json("scheduler.json")["address"]
        workers = [
            start("dask_worker", address, "--no-nanny", "--nthreads", 1, *local) for _ in range(2)
        ]
        with ThreadPoolExecutor() as thread:
            job = thread.submit(generate_dataset, cluster=address, **options)
            wait_for(lambda: job.done() or len(list(Path("generated/images").glob("*.jpg"))) > 50)
            assert not job.done()
            workers[0].kill()
            job.result(timeout=120)
    generate_dataset(out="local", **options)
    assert visible_files("generated") == visible_files("local")


def test_torchrun_has_one_writer_and_resumes_within_its_minutes(small_data):
    def start(*options):
        launcher = [
            "--nproc-per-node",
            2,
            "--rdzv-backend",
            "c10d",
            "--rdzv-endpoint",
            "127.0.0.1:0",
        ]
        line = command(
            "torch.distributed.run",
            *launcher,
            "--local-addr",
            "127.0.0.1",
            "-m",
            "train.finetune",
            *options,
        )
        environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
        return subprocess.Popen(line, stderr=subprocess.PIPE, text=True, env=environment)

    log = Path("runs/001/log.jsonl")
    process = start("--data", small_data, "--minutes", 30, *TINY_OPTIONS)
    wait_for(lambda: log.exists() and log.stat().st_size, process)
    signal_and_wait(process, lambda: process.send_signal(signal.SIGINT))
    stopped = read_checkpoint(log.parent)[1].schedule
    assert stopped.step >= 20

    process = start("--resume", "--minutes", (stopped.spent + 14) / 60)
    assert process.wait(timeout=300) == 0, process.stderr.read()
    steps = [json.loads(line)["iteration"] for line in log.read_text().splitlines()]
    assert len(steps) == len(set(steps))
    assert max(steps) >= stopped.step
    assert list(Path("runs").iterdir()) == [log.parent]
    assert not (log.parent / "checkpoint.safetensors").exists()
