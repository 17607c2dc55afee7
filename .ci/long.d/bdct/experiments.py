"""The experiments of Khan et al. (2017) on our data, as Markdown tables of top-1."""

import csv
import json
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

SCRIBAL = os.environ.get("SCRIBAL", "target/release/scribal")
DATA = Path(os.environ["SCRIBAL_DATA"], "data")
IAM, ARABIC = DATA / "iam/labels.csv", DATA / "arabic/labels.csv"
PAPER, SIFT = "methods/bdct-paper.toml", "methods/bdct-sift.toml"
NO_COPIES = "[2, 3.2, 4.5, 5.9]", "[2]"
# The least top-1 on iam of any poor scan.
ROBUST = 95


def top1(table: Path, method: str, options: str = "", least: float = 0) -> str:
    command = [SCRIBAL, "evaluate", str(table), "--method", method, "--json", *options.split()]
    figure = json.loads(subprocess.check_output(command))["top1"]
    if figure < least:
        sys.exit(f"{' '.join(command)}: {figure}, below {least}")
    return f"{figure:.1f}"


def varied(folder: Path, *changes: tuple[str, str]) -> str:
    """A file of the default method with some of its text replaced."""
    text = Path("methods/bdct.toml").read_text()
    for old, new in changes:
        if old not in text:
            sys.exit(f"methods/bdct.toml no longer holds {old!r}")
        text = text.replace(old, new)
    (folder / "varied.toml").write_text(text)
    return str(folder / "varied.toml")


def show(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def begin(*titles: str) -> None:
    print(f"\n| {' | '.join(titles)} |\n{'|---' * len(titles)}|")


def accuracy(_: Path) -> None:
    begin("Method", "iam", "arabic")
    on_iam = top1(IAM, "bdct", least=97)
    megabytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1000
    show("bdct", on_iam, top1(ARABIC, "bdct", least=85))
    for method in PAPER, SIFT:
        show(method, top1(IAM, method), top1(ARABIC, method))
    print(f"\nPeak memory of bdct on iam: {megabytes} MB")
    if megabytes >= 1500:
        sys.exit("that is not under 1.5 GB")


def poor_scans(_: Path) -> None:
    begin("Test pages", "iam")
    blurs = [f"--blur {sigma}" for sigma in (1, 2, 3, 4, 4.5, 5)]
    noises = [f"--noise {density}" for density in (0.002, 0.02, 0.1, 0.2, 0.3)]
    for options in [*blurs, *noises, "--blur 2.5 --noise 0.15", "--blur 5 --noise 0.3"]:
        show(f"`{options}`", top1(IAM, "bdct", options, ROBUST))


def foreign(folder: Path) -> None:
    """Test pages that ImageMagick degraded."""
    begin("ImageMagick", "iam")
    with IAM.open() as table:
        rows = list(csv.DictReader(table))
    for options, suffix in (
        ("-blur 0x3.5", "jpg"),
        ("-attenuate 3 +noise Impulse", "pgm"),
        ("-blur 0x2 -attenuate 2 +noise Impulse -quality 75", "jpg"),
    ):
        lines = ["path,writer,split"]
        for number, row in enumerate(rows):
            page = IAM.parent / row["path"]
            if row["split"] == "test":
                clean, page = page, folder / f"{number}.{suffix}"
                subprocess.check_call(
                    ["convert", "-seed", str(number), clean, *options.split(), page]
                )
            lines.append(f"{page},{row['writer']},{row['split']}")
        (folder / "labels.csv").write_text("\n".join(lines))
        show(f"`{options}`, as {suffix}", top1(folder / "labels.csv", "bdct", least=ROBUST))


def paper(folder: Path) -> None:
    """The paper's loss under blur and noise, with clean pages alone enrolled."""
    harms = "--blur 3", "--blur 5", "--noise 0.3"
    begin("Method", *(f"`{options}`" for options in harms))
    for name, method in (PAPER, PAPER), (SIFT, SIFT), ("no copies", varied(folder, NO_COPIES)):
        show(name, *(top1(IAM, method, options) for options in harms))


def settings(folder: Path) -> None:
    """One setting at a time, from the defaults without their blurred copies."""
    changes = [("none", NO_COPIES[1], NO_COPIES[1])]
    changes += [(f"blocks of {2 * size}", "size = 16", f"size = {size}") for size in (8, 12, 32)]
    changes += [(f"{words} words", "1024", str(words)) for words in (128, 500, 2000)]
    changes += [(f"{count} models", "models = 3", f"models = {count}") for count in (1, 7)]
    changes += [("no SR-KDA", "head.", "# head.")]
    begin("Change", "iam", "arabic")
    for name, old, new in changes:
        method = varied(folder, NO_COPIES, (old, new))
        show(name, top1(IAM, method), top1(ARABIC, method))


def limit(_: Path) -> None:
    subprocess.check_call(["cargo", "test", "--release", "--lib", "srkda", "--", "--ignored"])


if __name__ == "__main__":
    parts = accuracy, poor_scans, foreign, paper, settings, limit
    known = {part.__name__: part for part in parts}
    for chosen in sys.argv[1:] or known:
        with tempfile.TemporaryDirectory() as scratch:
            known[chosen](Path(scratch))
