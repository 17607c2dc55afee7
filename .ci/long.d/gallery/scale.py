"""`index` on 2,000 and 20,000 small synthetic pages, and what the shortlist loses among those."""

from collections.abc import Sequence
from pathlib import Path

from lab import (
    DATA,
    Json,
    accuracy,
    cost,
    indexed,
    scribal,
    synthesise,
    working_folder,
    writers,
)

QUERIES = 25
DEPTH = 100


def shortlist_loss(name: str, writer_of: dict[str, str]) -> None:
    """Asking for every page makes `search` score every full vector."""
    queries = list(writer_of)[:: len(writer_of) // QUERIES][:QUERIES]
    quick = scribal("search", "large", *queries, "--top", DEPTH)
    full = []
    for query in queries:
        answer = scribal("search", "large", query, "--top", indexed("large"))[0]
        full.append({**answer, "hits": answer["hits"][:DEPTH]})

    def first_ten(answer: Json) -> set[str]:
        return {hit["path"] for hit in answer["hits"][1:11]}

    def scores(answers: Sequence[Json]) -> str:
        return "{:.2f} / {:.2f}".format(*accuracy(list(answers), writer_of))

    recall = sum(len(first_ten(a) & first_ten(b)) for a, b in zip(quick, full, strict=True)) / (
        10 * len(queries)
    )
    print(
        f"{name}: recall at 10 {recall:.3f}; top-1 / mAP {scores(quick)}, in full {scores(full)}",
        flush=True,
    )
    assert accuracy(quick, writer_of)[1] >= accuracy(full, writer_of)[1] - 1


with working_folder():
    synthesise("scans/few", 2_000)
    synthesise("scans/more", 18_000, first_hand=10_000)
    small, large = cost("index", "small", "scans/few"), cost("index", "large", "scans")
    again = cost("index", "large", "scans")
    print(f"2,000 pages: {small}\n20,000 pages: {large}\nrerun: {again}", flush=True)
    # CPU time, unlike the clock, is little moved by whatever else the machine is doing.
    assert large.cpu_seconds <= 11 * small.cpu_seconds and large.megabytes <= 1.3 * small.megabytes

    tables = (
        {name: DATA / name / "labels.csv" for name in ("manuscripts", "icdar2013")} if DATA else {}
    )
    if tables:
        scribal("index", "large", *tables.values())
    else:
        print("real pages skipped: SCRIBAL_DATA is not set")
    for name, table in {**tables, "synthetic": Path("scans/few/labels.csv")}.items():
        shortlist_loss(name, writers(table))
