"""On real pages: a grown gallery against a new one, `search` against `evaluate`, and a rerun."""

import sys

from lab import DATA, Word, accuracy, cost, scribal, working_folder, writers

if DATA is None:
    print("skipped: SCRIBAL_DATA is not set")
    sys.exit()

for name in ("manuscripts", "icdar2013"):
    table, pages = DATA / name / "labels.csv", DATA / name / "pages"
    writer_of = writers(table)
    files = list(writer_of)
    with working_folder():
        first, again = cost("index", "new", pages), cost("index", "new", pages)
        print(
            f"{name}: first run {first}; rerun {again}; {first.seconds / again.seconds:.0f} times faster"
        )
        assert first.seconds >= 20 * again.seconds

        # The worst case: the last refit saw just over 16 in 17 of the pages, and of the writers.
        last_fit = len(files) * 16 // 17 + 1
        for size in (3, 10, last_fit, len(files)):
            scribal("index", "grown", *files[:size])

        everything: list[Word] = [pages, "--top", len(files)]
        new, grown = (
            accuracy(scribal("search", g, *everything), writer_of) for g in ("new", "grown")
        )
        evaluated = scribal("evaluate", table)[0]
        print(
            f"{name}, top-1 / mAP: new {new[0]:.2f} / {new[1]:.2f}, grown {grown[0]:.2f} / {grown[1]:.2f}, "
            f"evaluate {evaluated['top1']} / {evaluated['map']}",
            flush=True,
        )
        assert abs(new[1] - evaluated["map"]) <= 1
        assert grown[0] >= new[0] - 1 and grown[1] >= new[1] - 1
