"""Times whole commands on a gallery of a million generated records."""

import shutil
import statistics
from pathlib import Path

from lab import BUILD, Word, cost, run, scribal, synthesise, working_folder

PAGES = 1_000_000
DISK = 20 << 30


def warm(*words: Word) -> str:
    costs = sorted((cost(*words) for _ in range(6)), key=lambda one: one.seconds)
    return str(costs[statistics.median_low(range(len(costs)))])


with working_folder():
    assert shutil.disk_usage(".").free > DISK, "this check needs 20 GB of free disk"
    # Enough pages to fill the sample, so that the model has its full size.
    query, *others = synthesise("scans", 1200)
    scribal("index", "small", *others)
    run(BUILD / "examples/inflate", "small", "large", "--pages", PAGES)
    for file in sorted(Path("large/generation-1").iterdir()):
        print(f"{file.name}: {file.stat().st_size / 1e6:.0f} MB")

    for gallery in ("small", "large"):
        print(f"search, {gallery}: {warm('search', gallery, query)}")
    print(f"status: {warm('status', 'large')}")
    print(f"index of one more page: {cost('index', 'large', query)}", flush=True)
    found = [
        scribal("search", gallery, others[0], "--top", 1)[0]["hits"][0]["path"]
        for gallery in ("small", "large")
    ]
    assert found == [str(others[0].resolve())] * 2
