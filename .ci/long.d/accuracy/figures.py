"""The default method's accuracy on real pages: the public protocols, and harder ones made from them."""

import csv
import random
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image

from lab import DATA, PROJECT, Json, Word, accuracy, scribal, working_folder, writers

Row = dict[str, str]
ICDAR = "icdar2013/labels.csv"
MANUSCRIPTS = "manuscripts/labels.csv"
FRAGMENTS = "manuscripts/fragments.csv"


def table(name: str) -> Path:
    assert DATA, "SCRIBAL_DATA is not set"
    return DATA / name


def rows_of(name: str) -> list[Row]:
    with table(name).open() as rows:
        return [
            row | {"path": str(table(name).parent / row["path"])} for row in csv.DictReader(rows)
        ]


def write(name: str, rows: list[Row]) -> Path:
    with open(name, "w", newline="") as file:
        writer = csv.DictWriter(file, sorted({key for row in rows for key in row}))
        writer.writeheader()
        writer.writerows(rows)
    return Path(name)


def show(what: str, labels: Path, *flags: Word) -> list[Json]:
    reports = scribal("evaluate", labels, *flags)
    figures = " | ".join(f"{report['top1']:.1f} / {report['map']:.1f}" for report in reports)
    print(f"| {what} | {figures} |", flush=True)
    return reports


def without_reranking() -> Path:
    text = (PROJECT / "methods/vlad.toml").read_text().replace("rerank = true", "")
    Path("plain.toml").write_text(text)
    return Path("plain.toml")


def opened(row: Row) -> Image.Image:
    image = Image.open(row["path"]).convert("L")
    if not row.get("region"):
        return image
    x, y, width, height = map(int, row["region"].split(","))
    return image.crop((x, y, x + width, y + height))


def saved(row: Row, image: Image.Image) -> Row:
    path = f"{Path(row['path']).stem}.pgm"
    image.save(path)
    return row | {"path": path, "region": ""}


def sets() -> None:
    names = [
        ICDAR,
        "icdar2013/cross-script.csv",
        "icdar2013-train/labels.csv",
        MANUSCRIPTS,
        FRAGMENTS,
    ]
    for name in [*names, "arabic/labels.csv", "iam/labels.csv"]:
        show(name, table(name))
    files = [saved(row, opened(row)) for row in rows_of(FRAGMENTS)]
    show("fragments as cropped files", write("files.csv", files))


def degraded() -> None:
    for flags in ("--blur 3", "--blur 5", "--noise 0.3"):
        show(f"iam {flags}", table("iam/labels.csv"), *flags.split())


def held_out() -> None:
    for name in (ICDAR, MANUSCRIPTS):
        rows = rows_of(name)
        even = set(sorted({row["writer"] for row in rows})[::2])
        half = write("half.csv", [row for row in rows if row["writer"] in even])
        other = write("other.csv", [row for row in rows if row["writer"] not in even])
        model = f"{Path(name).parent}.model"
        scribal("fit", model, other)
        (own,) = show(f"half of {name}, fitted on them", half)
        (foreign,) = show("the same, fitted on the other half", half, "--model", model)
        assert foreign["map"] > own["map"] - 1.5


def unlabelled() -> None:
    writer_of = writers(table(MANUSCRIPTS))
    scribal("index", "gallery", table("manuscripts/pages"))
    top1, found = accuracy(
        scribal("search", "gallery", *writer_of, "--top", len(writer_of)), writer_of
    )
    print(f"| manuscripts, from what search lists | {top1:.1f} / {found:.1f} |")
    assert abs(found - scribal("evaluate", table(MANUSCRIPTS))[0]["map"]) < 1


def dropped() -> None:
    kept = random.Random(0).sample(rows_of(ICDAR), 550)
    show("icdar2013 without 45% of its pages", write("kept.csv", kept))


def uneven() -> None:
    """A few hands have dozens of pieces, cut from their three pages; the others have one."""
    rows = rows_of(MANUSCRIPTS)
    pieces = []
    for number, row in enumerate(rows):
        width, height = Image.open(row["path"]).size
        places = [(x, y) for x in (1, 3) for y in range(2, 8)]
        is_prolific = number // 3 % 16 == 0
        for x, y in places if is_prolific else places[2:3] if number % 3 == 0 else []:
            region = (x * width // 6, y * height // 10, width // 3, height // 10)
            pieces.append(row | {"region": ",".join(map(str, region))})
    methods = ("--method", without_reranking(), "--method", "vlad")
    plain, reranked = show(
        "uneven hands, plain and re-ranked", write("uneven.csv", pieces), *methods
    )
    assert reranked["top1"] >= plain["top1"]


def binarised(image: Image.Image) -> Image.Image:
    """Black where the page is well darker than its surroundings, as a scanner's text mode has it."""
    around = image.reduce(32).resize(image.size, Image.Resampling.BILINEAR)
    return Image.fromarray(np.asarray(image) > 0.88 * np.asarray(around)).convert("L")


def on_white(image: Image.Image) -> Image.Image:
    """The ink keeps its grey, and all else is white."""
    return Image.fromarray(np.maximum(np.asarray(image), np.asarray(binarised(image))))


def skewed(image: Image.Image) -> Image.Image:
    return image.rotate(5, Image.Resampling.BICUBIC, fillcolor=int(np.median(np.asarray(image))))


def queries() -> None:
    """Each hand's first page is changed and looked for among the second and third pages of all hands."""
    rows = rows_of(MANUSCRIPTS)
    enrolled = [row | {"split": "train"} for number, row in enumerate(rows) if number % 3]
    scribal("fit", "enrolled.model", write("enrolled.csv", enrolled))

    def identify(what: str, asked: list[Row]) -> None:
        labels = write("asked.csv", enrolled + [row | {"split": "test"} for row in asked])
        show(f"manuscripts, {what}", labels, "--model", "enrolled.model")

    identify("unchanged", rows[::3])
    identify("a fragment", rows_of(FRAGMENTS)[::3])
    changes: dict[str, Callable[[Image.Image], Image.Image]] = {
        "at half the resolution": lambda image: image.reduce(2),
        "at twice the resolution": lambda image: image.resize((2 * image.width, 2 * image.height)),
        "skewed by 5 degrees": skewed,
        "binarised": binarised,
        "on white paper": on_white,
    }
    for what, change in changes.items():
        identify(what, [saved(row, change(opened(row))) for row in rows[::3]])
    white = [saved(row, on_white(opened(row))) for row in rows]
    show("manuscripts, every page on white paper", write("white.csv", white))


if __name__ == "__main__":
    checks = {
        check.__name__: check
        for check in (sets, degraded, held_out, unlabelled, dropped, uneven, queries)
    }
    for name in sys.argv[1:] or checks:
        with working_folder():
            checks[name]()
