"""What the checks share: the binary, synthetic pages and a working folder."""

import contextlib
import csv
import json
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PROJECT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("SCRIBAL_BUILD", PROJECT / "target/release"))
SCRIBAL = BUILD / "scribal"
DATA = Path(os.environ["SCRIBAL_DATA"], "data") if "SCRIBAL_DATA" in os.environ else None

Json = dict[str, Any]
Word = str | Path | int


@contextlib.contextmanager
def working_folder() -> Iterator[None]:
    with (
        tempfile.TemporaryDirectory(prefix="scribal-check-") as folder,
        contextlib.chdir(folder),
    ):
        yield


def run(*words: Word) -> str:
    """The output of a command that must succeed."""
    ran = subprocess.run([str(word) for word in words], capture_output=True, text=True, check=False)
    assert ran.returncode == 0, f"{words} ended with {ran.returncode}:\n{ran.stderr}"
    return ran.stdout


def scribal(*words: Word) -> list[Json]:
    return [json.loads(line) for line in run(SCRIBAL, *words, "--json").splitlines()]


def status(gallery: Word, *flags: str) -> Json:
    return scribal("status", gallery, *flags)[0]


def indexed(gallery: Word) -> int:
    """The pages committed so far, which are none before the gallery is begun."""
    return int(status(gallery)["indexed"]) if Path(f"{gallery}/gallery.lock").exists() else 0


def ranking(gallery: Word, queries: list[Path]) -> list[Json]:
    return scribal("search", gallery, *queries, "--top", 100)


def synthesise(folder: str, pages: int, first_hand: int = 1) -> list[Path]:
    """Writes small synthetic pages, four by each hand, and lists them."""
    size = ("--width", "320", "--height", "160")
    hands = ("--hands", str(pages // 4), "--pages", "4", "--seed", str(first_hand))
    run(BUILD / "examples/synthesise", folder, *hands, *size)
    return sorted(Path(folder, "pages").iterdir())


def quick_method() -> Path:
    """The default method with a small sample, so that most of a run is spent after the fit."""
    text = re.sub(r"(?m)^sample = .*$", "", (PROJECT / "methods/vlad.toml").read_text())
    Path("quick.toml").write_text(f"sample = 24\n{text}")
    return Path("quick.toml").resolve()


def writers(table: Path) -> dict[str, str]:
    """Each page of a labels table by its full path, with its writer."""
    with table.open() as rows:
        return {
            str((table.parent / r["path"]).resolve()): r["writer"] for r in csv.DictReader(rows)
        }


def accuracy(answers: list[Json], writer_of: dict[str, str]) -> tuple[float, float]:
    """Top-1 and mAP in per cent. A page that is not listed counts as never found."""
    firsts, precisions = [], []
    for answer in answers:
        writer = writer_of[answer["query"]]
        others = [hit["path"] for hit in answer["hits"] if hit["path"] != answer["query"]]
        places = [place for place, path in enumerate(others, 1) if writer_of.get(path) == writer]
        relevant = list(writer_of.values()).count(writer) - 1
        firsts.append(1 in places)
        precisions.append(sum(found / place for found, place in enumerate(places, 1)) / relevant)
    return 100 * sum(firsts) / len(answers), 100 * sum(precisions) / len(answers)


@dataclass
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.3f} s, {self.cpu_seconds:.3f} s of CPU, {self.megabytes:.0f} MB"


def cost(*words: Word) -> Cost:
    """The time and peak memory of one scribal command."""
    start = time.perf_counter()
    command = [str(word) for word in (SCRIBAL, *words)]
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, ending, usage = os.wait4(child.pid, 0)
    assert ending == 0, command
    return Cost(
        time.perf_counter() - start,
        usage.ru_utime + usage.ru_stime,
        usage.ru_maxrss / 1024,
    )
