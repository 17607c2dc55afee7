"""Runs scripts/slurm-index.sh on a real one-node Slurm, and requeues and kills its tasks.

It must run in namespaces of its own, as gallery.sh arranges: it renames the host, and leaves
its daemons to end with it.
"""

import os
import re
import signal
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

from lab import (
    PROJECT,
    SCRIBAL,
    indexed,
    quick_method,
    ranking,
    run,
    scribal,
    status,
    synthesise,
    working_folder,
)

CONFIGURATION = """
ClusterName=check
SlurmctldHost=localhost
SlurmUser=root
AuthInfo=socket={here}/munge.socket,cred_expire=5
StateSaveLocation={here}/state
SlurmdSpoolDir={here}/spool
SlurmctldPidFile={here}/slurmctld.pid
SlurmdPidFile={here}/slurmd.pid
SlurmctldLogFile={here}/slurmctld.log
SlurmdLogFile={here}/slurmd.log
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SlurmdParameters=config_overrides
NodeName=localhost CPUs=2
PartitionName=all Nodes=localhost Default=YES
"""


def wait_until(what: str, condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 600
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.2)


def start_cluster() -> None:
    assert os.getpid() == 1, "run this through gallery.sh"
    here = Path.cwd()
    run("hostname", "localhost")
    run("ip", "link", "set", "lo", "up")
    # Slurm resolves no name on a host whose only address is 127.0.0.1.
    run("ip", "address", "add", "127.0.0.2/8", "dev", "lo")
    run("mungekey", "--keyfile", here / "munge.key")
    files = [f"--{kind}-file={here}/munge.{kind}" for kind in ("key", "pid", "log", "seed")]
    here.chmod(0o755)
    run("munged", f"--socket={here}/munge.socket", *files)
    Path("slurm.conf").write_text(CONFIGURATION.format(here=here))
    os.environ["SLURM_CONF"] = f"{here}/slurm.conf"
    for folder, daemon in (("state", "slurmctld"), ("spool", "slurmd")):
        os.mkdir(folder)
        run(daemon)
    wait_until("the node is idle", lambda: run("sinfo", "-h", "-o", "%T").strip() == "idle")


def submit(work: str) -> str:
    """Submits the three jobs, and returns the array's id."""
    printed = run(PROJECT / "scripts/slurm-index.sh", work, f"{work}/gallery", 2, "scans")
    return printed.split(", ")[1].removeprefix("index ")


def wait_for_a_commit(shard: str) -> None:
    wait_until("a task has committed pages", lambda: indexed(shard))
    assert not status(shard)["finished"], "the task ended before it could be disturbed"


def wait_for_the_queue() -> None:
    wait_until("the queue is empty", lambda: not run("squeue", "-h"))


def check_result(work: str, array: str) -> None:
    wait_for_the_queue()
    log = Path(f"{work}/logs/index-{array}-0.log").read_text()
    assert re.search(r"[1-9]\d* stored, \d+ unchanged", log), f"the task did not resume:\n{log}"
    assert ranking(f"{work}/gallery", queries) == unbroken


with working_folder():
    queries, method = synthesise("scans", 3000)[::300], quick_method()
    scribal("index", "whole", "scans", "--method", method)
    unbroken = ranking("whole", queries)
    os.environ.update(SCRIBAL=str(SCRIBAL), METHOD=str(method), CPUS="1")
    start_cluster()
    print(run("sinfo", "--version").strip(), flush=True)

    array = submit("requeued")
    wait_for_a_commit("requeued/shard-0-of-2")
    run("scontrol", "requeue", f"{array}_0")
    check_result("requeued", array)
    print(
        "a task requeued while it ran: resumed, and merged to the ranking of one run",
        flush=True,
    )

    array = submit("killed")
    wait_for_a_commit("killed/shard-0-of-2")
    holder = Path("killed/shard-0-of-2/gallery.lock").read_text()
    os.kill(int(holder.split()[1]), signal.SIGKILL)
    wait_for_the_queue()
    merge = [
        str(SCRIBAL),
        "merge",
        "killed/gallery",
        "killed/shard-0-of-2",
        "killed/shard-1-of-2",
    ]
    assert (
        "shard-0-of-2: is unfinished"
        in subprocess.run(merge, capture_output=True, text=True, check=False).stderr
    )
    assert not Path("killed/gallery").exists()
    run("scontrol", "requeue", f"{array}_0")
    wait_for_the_queue()
    submit("killed")
    check_result("killed", array)
    print("a task killed, then requeued: no merge without it, then the ranking of one run")
