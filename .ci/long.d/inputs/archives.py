"""Drives the binary over archives that are too large, or too real, for the test suite.

Usage: archives.py SCRIBAL CHECK...
"""

import json
import os
import resource
import struct
import subprocess
import sys
import tempfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from PIL import Image, ImageOps, ImageStat

import pdf
import ways

SCRIBAL = Path(sys.argv[1]).resolve()
FIXTURES = Path(__file__).resolve().parents[3] / "fixtures"
MANUSCRIPTS = Path(os.environ.get("SCRIBAL_DATA", ""), "data/manuscripts").resolve()
# Ten times the work may take this many times as long.
LINEAR = 15


@dataclass
class Run:
    lines: list[Any]
    messages: str
    cpu_seconds: float
    peak_megabytes: float

    def counts(self) -> list[int]:
        return [self.lines[0][key] for key in ("indexed", "blank", "failed")]

    def __str__(self) -> str:
        return f"{self.cpu_seconds:.2f} s of CPU, {self.peak_megabytes:.0f} MB at the peak"


def run(*arguments: str | Path, exits: int = 0, capped: bool = False) -> Run:
    def cap() -> None:
        resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (5, 5))

    # GNU time, since a child of this process would inherit its peak.
    measured: list[str | Path] = ["/usr/bin/time", "-o", "usage", "-f", "%U %S %M"]
    command = [*measured, SCRIBAL, *arguments, "--json", "--device", "cpu"]
    done = subprocess.run(
        command, capture_output=True, text=True, check=False, preexec_fn=cap if capped else None
    )
    assert done.returncode == exits, done.stderr
    user, system, kilobytes = map(float, Path("usage").read_text().split()[-3:])
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    return Run(lines, done.stderr, user + system, kilobytes / 1000)


def fixture_model() -> list[str]:
    subprocess.run([SCRIBAL, "fit", "model", FIXTURES / "pages"], capture_output=True, check=True)
    return ["--model", "model"]


def synthetic_page() -> Image.Image:
    return Image.open(FIXTURES / "pages/hand1_1.jpg")


def claims() -> None:
    """Files that claim too much are refused at once, under a cap on memory and time."""
    side = struct.pack(">II", 60_000, 60_000)
    header = b"IHDR" + side + bytes([8, 0, 0, 0, 0])
    formats = {path.name: path.read_bytes() for path in (FIXTURES / "formats").iterdir()}
    size, short_size = struct.pack(">II", 101, 59), struct.pack(">HH", 59, 101)
    tiff = formats["grey-lzw.tif"]
    for tag, length in (256, 101), (257, 59), (278, 59):
        old, new = (struct.pack("<HHII", tag, 3, 1, value) for value in (length, 60_000))
        tiff = tiff.replace(old, new)
    files = {
        "a.png": formats["grey.png"][:12] + header + struct.pack(">I", zlib.crc32(header)),
        "a.jpg": formats["lossy.jpg"].replace(short_size, b"\xf0\0\xf0\0"),
        "a.j2k": formats["grey-rgb.j2k"].replace(size, side),
        "a.bmp": formats["grey.bmp"].replace(
            struct.pack("<II", 101, 59), struct.pack("<II", 60_000, 60_000)
        ),
        "a.pgm": b"P5 60000 60000 255\n",
        "a.tif": tiff,
        "deep.xml": b"<alto>" + b"<a>" * 1_000_000,
        "long.xml": b"<alto>" + b" " * (40 << 20),
    }
    for name, data in files.items():
        Path(name).write_bytes(data)
    picture = pdf.deflated(synthetic_page())
    picture.size = (60_000, 60_000)
    pdf.write(Path("a.pdf"), [pdf.Page((100, 100), [picture])])
    pdf.write(Path("deep.pdf"), [pdf.Page((100, 100), content="[" * 1_000_000 + " /P0 Do")])
    refused = run("index", "gallery", "a.pdf", "deep.pdf", *files, exits=3, capped=True)
    print(f"{refused.messages}claims: {refused}")
    assert refused.counts()[:2] == [0, 0] and refused.messages.count("the limit") == len(files)


def entries() -> None:
    """A folder of 100,000 files takes ten times as long as one of 10,000."""
    model, page, runs = fixture_model(), pdf.encoded(Image.new("L", (16, 16), 255), "PNG"), []
    for count in 10_000, 100_000:
        Path(f"{count}").mkdir()
        for number in range(count):
            Path(f"{count}/{number}.png").write_bytes(page)
        runs.append(run("index", f"gallery{count}", f"{count}", *model))
        print(f"{count} blank files: {runs[-1]}")
        assert runs[-1].counts() == [0, count, 0]
    assert runs[1].cpu_seconds < LINEAR * runs[0].cpu_seconds


def volume() -> None:
    """A PDF of 500 pages takes ten times as long as one of 50, and is not held in memory."""
    model, runs = fixture_model(), []
    page = ImageOps.expand(synthetic_page().convert("RGB"), (0, 0, 0, 100), "gainsboro")
    picture = pdf.Picture(page.size, pdf.colours(page), page.tobytes())
    for count in 50, 500:
        pdf.write(Path("volume.pdf"), [pdf.Page(page.size, [picture])] * count)
        runs.append(run("index", f"gallery{count}", "volume.pdf", *model))
        megabytes = Path("volume.pdf").stat().st_size / 1e6
        print(f"{count} pages in {megabytes:.0f} MB: {runs[-1]}")
        assert runs[-1].counts() == [count, 0, 0]
    assert runs[1].cpu_seconds < LINEAR * runs[0].cpu_seconds
    assert runs[1].peak_megabytes < runs[0].peak_megabytes + megabytes / 3


def masters() -> None:
    """Several pages of 400 MP are indexed together in under 4 GB, on however many threads."""
    page = synthetic_page().resize((4320, 2400), Image.Resampling.BICUBIC)
    master = Image.new("L", (20_000, 20_000), 225)
    for corner in range(0, 20_000, 5000):
        master.paste(page, (corner, corner))
    Path("masters").mkdir()
    master.save("masters/grey.jpg")
    master.save("masters/grey.jp2", tile_size=(4096, 4096), quality_layers=[100], irreversible=True)
    master.point(lambda level: 255 * (level > 128), "1").save(
        "masters/bits.tif", compression="group4"
    )
    master.convert("RGB").save("masters/rgb.tif", compression="tiff_lzw")
    indexed = run("index", "gallery", "masters", "--threads", "8")
    print(f"four masters of 400 MP: {indexed}")
    assert indexed.counts() == [4, 0, 0] and indexed.peak_megabytes < 4000


def hands() -> None:
    """A real page finds its own hand first, however it was saved."""
    query = MANUSCRIPTS / "pages/00_1.jpg"
    run("index", "gallery", *(page for page in query.parent.glob("[01]?_*") if page != query))
    page = Image.open(query).convert("L")
    page = page.crop((page.width // 4, page.height // 4, 3 * page.width // 4, 3 * page.height // 4))
    ways.save_every_way(page, int(0.75 * ImageStat.Stat(page).median[0]), Path("ways"))
    page.resize((2 * page.width, 2 * page.height), Image.Resampling.BICUBIC).save("ways/twice.jpg")
    ImageOps.invert(page).save("ways/microfilm.jpg")
    answers = run("search", "gallery", "ways", "--top", "1").lines
    lost = [
        one["query"] for one in answers if not any("/00_" in hit["path"] for hit in one["hits"])
    ]
    print(f"{len(answers) - len(lost)} of {len(answers)} ways find their own hand first")
    assert not lost and len(answers) == len(list(Path("ways").iterdir())), lost


def blanks() -> None:
    """No real page or fragment is taken for blank."""
    tables = [MANUSCRIPTS / "labels.csv", MANUSCRIPTS / "fragments.csv"]
    counts = run("index", "gallery", *tables, *fixture_model()).counts()
    print(f"pages and fragments indexed, blank and failed: {counts}")
    assert counts[0] > 0 and counts[1:] == [0, 0]


def main() -> None:
    checks = {check.__name__: check for check in (claims, entries, volume, masters, hands, blanks)}
    for name in sys.argv[2:]:
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            checks[name]()


if __name__ == "__main__":
    main()
