"""Measures the verdicts and the clustering with the real binary, and holds them to their targets."""

import csv
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path

import numpy as np

from lab import (
    BUILD,
    DATA,
    SCRIBAL,
    cost,
    run,
    scribal,
    synthesise,
    working_folder,
    writers,
)

# For each set, the pages of a writer that are enrolled, and whether targets apply to that.
ENROLMENTS: dict[str, list[tuple[tuple[int, ...], bool]]] = {
    "manuscripts": [((0, 1), True), ((0,), False)],
    "icdar2013": [((0, 2), True), ((0, 1), False)],
}
VERDICTS = True, False, None
missed: list[str] = []


def report(figures: str, met: bool = True) -> None:
    print(figures if met else f"{figures}  MISSED", flush=True)
    if not met:
        missed.append(figures)


def labels(name: str) -> Path:
    assert DATA
    return DATA / name / "labels.csv"


def table(name: str, rows: Iterable[tuple[str, str]]) -> str:
    with open(name, "w", newline="") as file:
        csv.writer(file).writerows([("path", "writer"), *rows])
    return name


def halves(name: str) -> list[list[tuple[str, list[str]]]]:
    """Every other writer with their pages, and then the rest."""
    pages = defaultdict(list)
    for path, writer in writers(labels(name)).items():
        pages[writer].append(path)
    ordered = sorted(pages.items())
    return [ordered[0::2], ordered[1::2]]


@cache
def unlabelled(name: str) -> str:
    rows = ((path, "") for path in writers(labels(name)))
    scribal("index", name, table(f"{name}.csv", rows))
    return name


def identify() -> None:
    """Enrols half of the writers, and asks about their further pages and about all of the other half's."""
    for name, enrolments in ENROLMENTS.items():
        writer_of, (known, strangers) = writers(labels(name)), halves(name)
        for number, (kept, has_target) in enumerate(enrolments):
            gallery = f"{name}-enrolled-{number}"
            enrolled = {pages[i]: writer for writer, pages in known for i in kept}
            scribal("index", gallery, table("enrolled.csv", enrolled.items()))
            rates = []
            for half, is_known in (known, True), (strangers, False):
                asked = ((p, "") for _, pages in half for p in pages if p not in enrolled)
                answers = scribal("identify", gallery, table("asked.csv", asked))
                right = [
                    a["writer"] == (writer_of[a["query"]] if is_known else None) for a in answers
                ]
                rates.append(100 * sum(right) / len(right))
            figures = f"named {rates[0]:.1f}%, turned away {rates[1]:.1f}%"
            report(
                f"identify {name}, pages {kept} enrolled: {figures}",
                min(rates) >= 90 or not has_target,
            )


def rare_script() -> None:
    """Medieval hands and one modern one are enrolled, and the other modern hands are strangers."""
    known, others = halves("manuscripts")
    hands = sorted(known + others)
    modern = [(writer, pages) for writer, pages in hands if writer.startswith("mod")]
    rates = []
    for lone in modern[::2]:
        enrolled = [hand for hand in hands if hand not in modern] + [lone]
        rows = ((page, writer) for writer, pages in enrolled for page in pages[:2])
        scribal("index", lone[0], table("enrolled.csv", rows))
        asked = ((page, "") for hand in modern if hand != lone for page in hand[1])
        answers = scribal("identify", lone[0], table("asked.csv", asked))
        rates.append(100 * sum(a["writer"] is None for a in answers) / len(answers))
    report(f"identify, strangers in one writer's script: not named {np.round(sorted(rates))}%")


def equal_error_rate(same: list[float], different: list[float]) -> float:
    """In per cent: the least that the larger of the two error rates can be."""
    thresholds = np.sort(same)
    misses = np.arange(len(same)) / len(same)
    false_alarms = 1 - np.searchsorted(np.sort(different), thresholds) / len(different)
    return 100 * float(np.maximum(misses, false_alarms).min())


def compare() -> None:
    """Every pair of pages: first within the gallery, then by writers who are not in it."""
    for name in ENROLMENTS:
        writer_of = writers(labels(name))
        inside, outside = (
            table(f"half-{number}.csv", ((p, "") for _, pages in half for p in pages))
            for number, half in enumerate(halves(name))
        )
        scribal("index", f"{name}-half", inside)
        for place, gallery, pages in (
            ("inside", unlabelled(name), f"{name}.csv"),
            ("outside", f"{name}-half", outside),
        ):
            pairs = [p for p in scribal("compare", gallery, pages, pages) if p["a"] < p["b"]]
            same = [p for p in pairs if writer_of[p["a"]] == writer_of[p["b"]]]
            different = [p for p in pairs if writer_of[p["a"]] != writer_of[p["b"]]]
            rates = {
                key: equal_error_rate(*([p[key] for p in kind] for kind in (same, different)))
                for key in ("score", "similarity")
            }
            misses = 100 * sum(p["same_hand"] is not True for p in same) / len(same)
            alarms = 100 * sum(p["same_hand"] is True for p in different) / len(different)
            report(
                f"compare {name}, {place} the gallery: equal error rate {rates['score']:.2f}% by score, "
                f"{rates['similarity']:.2f}% by similarity; one hand missed {misses:.1f}%, two called one {alarms:.1f}%",
                rates["score"] <= 2,
            )


def small() -> None:
    """Every pair within galleries of a few writers, four of each size."""
    pages = list(writers(labels("icdar2013-train")).items())
    for size in 24, 48, 100:
        counts: Counter[tuple[bool, bool | None]] = Counter()
        for start in range(0, 400, 100):
            rows = dict(pages[start : start + size])
            name = table("small.csv", ((path, "") for path in rows))
            for pair in scribal("compare", name, name, name):
                if pair["a"] < pair["b"]:
                    counts[rows[pair["a"]] == rows[pair["b"]], pair["same_hand"]] += 1
        shares = {
            (same, verdict): 100 * counts[same, verdict] / sum(counts[same, v] for v in VERDICTS)
            for same in (True, False)
            for verdict in VERDICTS
        }
        report(
            f"compare among {size} pages: one hand called two {shares[True, False]:.1f}%, "
            f"left open {shares[True, None]:.1f}%; two called one {shares[False, True]:.1f}%, "
            f"left open {shares[False, None]:.1f}%"
        )


def pairs_within(groups: Iterable[object]) -> int:
    return sum(size * (size - 1) // 2 for size in Counter(groups).values())


def cluster() -> None:
    for name in ENROLMENTS:
        writer_of, lines = writers(labels(name)), scribal("cluster", unlabelled(name))
        grouped = [line for line in lines if line["cluster"] is not None]
        right = pairs_within((line["cluster"], writer_of[line["path"]]) for line in grouped)
        precision = 100 * right / pairs_within(line["cluster"] for line in grouped)
        recall = 100 * right / pairs_within(writer_of.values())
        f1 = 2 * precision * recall / (precision + recall)
        hands = len({line["cluster"] for line in grouped})
        report(
            f"cluster {name}: precision {precision:.1f}, recall {recall:.1f}, F1 {f1:.1f}; "
            f"{hands} hands, {len(lines) - len(grouped)} pages alone",
            f1 >= 92 or name != "manuscripts",
        )


def size_of_report() -> None:
    query = next(iter(writers(labels("manuscripts"))))
    run(
        SCRIBAL,
        "search",
        unlabelled("manuscripts"),
        query,
        "--top",
        20,
        "--report",
        "hits.html",
    )
    megabytes = Path("hits.html").stat().st_size / 1e6
    report(f"a report of 20 hits: {megabytes:.2f} MB", megabytes < 5)


def scale() -> None:
    synthesise("small", 400)
    scribal("index", "small-gallery", "small/pages")
    run(BUILD / "examples/inflate", "small-gallery", "large", "--pages", 100_000)
    spent = cost("cluster", "large")
    report(f"cluster on 100,000 generated vectors: {spent}", spent.megabytes < 2000)


def main() -> None:
    checks: dict[str, Callable[[], None]] = {
        "identify": identify,
        "rare_script": rare_script,
        "compare": compare,
        "small": small,
        "cluster": cluster,
        "report": size_of_report,
        "scale": scale,
    }
    with working_folder():
        for name in sys.argv[1:] or checks:
            if DATA or name == "scale":
                checks[name]()
            else:
                print(f"skipped {name}: SCRIBAL_DATA is not set")
    sys.exit(bool(missed))


if __name__ == "__main__":
    main()
