"""Runs `index`, `rebuild` and `merge` on a disk that gets a little more room after each failure."""

import os
import shutil
import subprocess
from pathlib import Path

from lab import (
    SCRIBAL,
    Word,
    indexed,
    quick_method,
    ranking,
    run,
    scribal,
    status,
    synthesise,
    working_folder,
)

GALLERY = Path("disk/gallery")
BLOCK = 4096


def leave_free(size: int) -> None:
    disk = os.statvfs("disk")
    used = (disk.f_blocks - disk.f_bfree) * disk.f_frsize
    run("mount", "-o", f"remount,size={max(used + size, BLOCK)}", "disk")


def squeeze(*words: Word) -> None:
    failures, room = 0, 0
    while True:
        leave_free(room)
        shown = indexed(GALLERY)
        command = [str(word) for word in (SCRIBAL, *words)]
        ran = subprocess.run(command, capture_output=True, text=True, check=False)
        assert indexed(GALLERY) >= shown, "committed pages were lost"
        if ran.returncode == 0:
            break
        assert ran.returncode == 1, ran.stderr
        assert "No space left" in ran.stderr or "disk is full" in ran.stderr, ran.stderr
        if shown:
            status(GALLERY, "--verify")
            ranking(GALLERY, queries)
        failures, room = failures + 1, max(room + BLOCK, room * 3 // 2)
    assert failures and ranking(GALLERY, queries) == unbroken
    print(
        f"{words[0]}: the same ranking after {failures} runs that met a full disk",
        flush=True,
    )


with working_folder():
    files, method = synthesise("scans", 40), quick_method()
    queries = files[::10]
    scribal("index", "whole", "scans", "--method", method)
    unbroken = ranking("whole", queries)
    scribal("fit", "model", "scans", "--method", method)

    os.mkdir("disk")
    run("mount", "-t", "tmpfs", "-o", "size=1g", "tmpfs", "disk")
    try:
        squeeze("index", GALLERY, "scans", "--method", method)
        squeeze("rebuild", GALLERY)
        shutil.rmtree(GALLERY)
        squeeze("merge", GALLERY, "whole")
        shutil.rmtree(GALLERY)
        leave_free(1 << 30)
        scribal("index", GALLERY, *files[:20], "--model", "model")
        squeeze("index", GALLERY, "scans")
    finally:
        run("umount", "disk")
