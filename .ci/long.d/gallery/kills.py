"""Kills `index`, `rebuild` and `merge`: at random moments, then at each call that changes the disk.

After every kill the gallery must verify and hold every page that it had shown, and the same
command must carry on to the ranking of an unbroken run.
"""

import contextlib
import itertools
import random
import shutil
import signal
import subprocess
from dataclasses import dataclass
from pathlib import Path

from lab import (
    SCRIBAL,
    Json,
    Word,
    cost,
    indexed,
    quick_method,
    ranking,
    run,
    scribal,
    status,
    synthesise,
    working_folder,
)

RANDOM_KILLS = 200
DISK_CALLS = [
    "fsync",
    "fdatasync",
    "rename,renameat,renameat2",
    "unlink,unlinkat",
    "mkdir,mkdirat",
    "rmdir",
]


@dataclass
class Job:
    """A command on the folder `gallery`, which starts as a copy of `start`."""

    name: str
    start: str | None
    words: list[Word]
    queries: list[Path]

    def __post_init__(self) -> None:
        self.reset()
        self.seconds = cost(*self.words).seconds
        self.unbroken = self.result()

    def reset(self) -> None:
        shutil.rmtree("gallery", ignore_errors=True)
        if self.start:
            shutil.copytree(self.start, "gallery")

    def result(self) -> tuple[Json, list[Json]]:
        return status("gallery", "--verify"), ranking("gallery", self.queries)

    def launch(self, *wrapper: str) -> subprocess.Popen[bytes]:
        command = [str(word) for word in (*wrapper, SCRIBAL, *self.words)]
        return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    def was_killed(self, child: subprocess.Popen[bytes], shown: int) -> bool:
        assert child.wait() in (0, -signal.SIGKILL), f"{self.name} failed after a kill"
        assert indexed("gallery") >= shown, f"{self.name} lost committed pages"
        if shown:
            status("gallery", "--verify")
        return child.returncode != 0

    def finish(self) -> None:
        run(SCRIBAL, *self.words)
        assert self.result() == self.unbroken, f"{self.name} ended differently after a kill"

    def kill_at_random(self, kills: int, dice: random.Random) -> None:
        """Kills a run and then its resumptions, up to four times before it may finish."""
        while kills:
            self.reset()
            for _ in range(min(kills, 4)):
                shown = indexed("gallery")
                child = self.launch()
                with contextlib.suppress(subprocess.TimeoutExpired):
                    child.wait(dice.uniform(0, self.seconds))
                child.kill()
                if not self.was_killed(child, shown):
                    break
                kills -= 1
            self.finish()

    def search_throughout(self) -> int:
        self.reset()
        searches = 0
        for _ in range(5):
            child = self.launch()
            while child.poll() is None:
                assert ranking("gallery", self.queries) == self.unbroken[1]
                searches += 1
            assert child.returncode == 0
        return searches

    def kill_at_each_call(self) -> int:
        kills = 0
        for calls in DISK_CALLS:
            for nth in itertools.count(1):
                self.reset()
                shown = indexed("gallery")
                inject = f"inject={calls}:signal=KILL:when={nth}"
                child = self.launch("strace", "-f", "-e", f"trace={calls}", "-e", inject)
                if not self.was_killed(child, shown):
                    break
                kills += 1
                self.finish()
        return kills


def jobs(pages: int) -> list[Job]:
    scans, method = f"scans-{pages}", quick_method()
    files = synthesise(scans, pages)
    whole, small = f"whole-{pages}", f"small-{pages}"
    scribal("index", whole, scans, "--method", method)
    scribal("index", small, *files[:3], "--method", method)
    scribal("fit", "model", scans, "--method", method)
    shards = [f"shard-{pages}-{shard}" for shard in range(3)]
    for shard, folder in enumerate(shards):
        scribal("index", folder, scans, "--model", "model", "--shard", f"{shard}/3")

    queries = files[:: pages // 4]
    made = [
        Job("index", None, ["index", "gallery", scans, "--method", method], queries),
        Job("index with a refit", small, ["index", "gallery", scans], queries),
        Job("rebuild", whole, ["rebuild", "gallery"], queries),
        Job("merge", None, ["merge", "gallery", *shards], queries),
    ]
    assert all(job.unbroken == made[0].unbroken for job in made), "unbroken runs disagree"
    return made


with working_folder():
    long_jobs = jobs(600)
    for number, job in enumerate(long_jobs):
        job.kill_at_random(RANDOM_KILLS // len(long_jobs), random.Random(number))
        print(
            f"{job.name}: survived {RANDOM_KILLS // len(long_jobs)} kills at random",
            flush=True,
        )
    searches = long_jobs[2].search_throughout()
    print(f"rebuild: {searches} searches meanwhile all gave the same answers", flush=True)
    for job in jobs(8):
        print(
            f"{job.name}: survived a kill at each of {job.kill_at_each_call()} calls",
            flush=True,
        )
