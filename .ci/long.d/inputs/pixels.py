"""Holds the reader's grey pixels to those of ImageMagick, libtiff, Pillow and Poppler.

These disagree among themselves on some files, so a page must agree with one of them.

Usage: pixels.py READ_PAGES FORMATS_FOLDER
"""

import io
import json
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

MAX_REFUSED_TIFFS = 7
# Of 255 levels. Decoders may round and upsample colour differently.
MAX_MEAN_ERROR = 1.5

Pair = tuple[Image.Image, Image.Image]


def output_of(*command: str | Path) -> Image.Image:
    data = subprocess.run(command, capture_output=True, check=True).stdout
    return Image.open(io.BytesIO(data))


def over_white(image: Image.Image) -> Image.Image:
    return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))


def image_pairs(ours: Image.Image, path: Path, page: int) -> Iterator[Pair]:
    # Stored levels count, whatever gamma a PNG states.
    colours = "-set colorspace sRGB" if path.suffix == ".png" else "-colorspace sRGB"
    options = f"-auto-orient {colours} -background white -alpha remove -depth 8 ppm:-"
    yield ours, output_of("convert", f"{path}[{page - 1}]", *options.split())
    if path.parent.name == "tiff":
        with tempfile.NamedTemporaryFile(suffix=".tif") as file:
            subprocess.run(["tiff2rgba", path, file.name], capture_output=True, check=True)
            yield ours, over_white(Image.open(file.name))
    image = Image.open(path)
    # For a JPEG this gives libjpeg's luma, with no detour through clipped RGB.
    image.draft("L", image.size)
    yield ours, over_white(image)


def pdf_pairs(ours: Image.Image, path: Path, page: int) -> Iterator[Pair]:
    pages = ["-f", str(page), "-l", str(page)]
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["pdfimages", *pages, path, f"{folder}/image"], check=True)
        yield ours, Image.open(min(Path(folder).iterdir()))
    # An image that is placed askew has to be resampled, which no two programs do alike.
    rendered = output_of("pdftoppm", *pages, "-cropbox", "-scale-to", str(max(ours.size)), path)
    yield ours.reduce(32), rendered.reduce(32)


def agrees(pair: Pair) -> bool:
    ours, theirs = (np.asarray(image.convert("L"), dtype=float) for image in pair)
    # The reader brightens 16-bit samples whose top bits are unused, by a power of two.
    gains = [1] + [2**bits for bits in range(2, 9) if (theirs.max() - 1) * 2**bits < 256]
    errors = (np.abs(ours / gain - theirs).mean() for gain in gains)
    return ours.shape == theirs.shape and min(errors) <= MAX_MEAN_ERROR


def main() -> None:
    read_pages, formats = sys.argv[1:]
    agreed, refused, misread = Counter[str](), Counter[str](), 0
    with tempfile.TemporaryDirectory() as scratch:
        command = [read_pages, formats, "--out", f"{scratch}/grey"]
        for line in map(json.loads, subprocess.check_output(command).splitlines()):
            path = Path(line["path"])
            if "error" in line:
                print("refused:", line["error"])
                refused[path.parent.name] += 1
                continue
            ours = Image.open(f"{scratch}/grey/{line['number']}.pgm")
            pairs = pdf_pairs if path.suffix == ".pdf" else image_pairs
            if any(map(agrees, pairs(ours, path, line["page"]))):
                agreed[path.parent.name] += 1
            else:
                print(f"misread: {path}, page {line['page']}")
                misread += 1
    print("pages that agree:", dict(agreed))
    sys.exit(misread > 0 or refused.pop("tiff", 0) > MAX_REFUSED_TIFFS or bool(refused))


if __name__ == "__main__":
    main()
