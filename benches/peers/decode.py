"""Times the reading of a 12 MP page to grey, beside OpenCV's imread, on one thread each.

    cargo build --release --example read_pages
    python benches/peers/decode.py target/release/examples/read_pages PAGE

PAGE is tiled to 4000 x 3000 pixels and saved in each way. Each time is the best of several.
"""

import argparse
import json
import subprocess
import tempfile
import timeit
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image, ImageOps

WIDTH, HEIGHT = 4000, 3000
PREDICTOR = {317: 2}

# Each file's Pillow mode and options.
WAYS: dict[str, tuple[str, dict[str, Any]]] = {
    "grey.jpg": ("L", {"quality": 90}),
    "rgb.jpg": ("RGB", {"quality": 90}),
    "rgb-progressive.jpg": ("RGB", {"quality": 90, "progressive": True}),
    "grey-raw.tif": ("L", {}),
    "rgb-raw.tif": ("RGB", {}),
    "grey-lzw.tif": ("L", {"compression": "tiff_lzw"}),
    "rgb-lzw.tif": ("RGB", {"compression": "tiff_lzw", "tiffinfo": PREDICTOR}),
    "rgb-deflate.tif": ("RGB", {"compression": "tiff_adobe_deflate", "tiffinfo": PREDICTOR}),
    "rgb-jpeg.tif": ("RGB", {"compression": "jpeg", "quality": 90}),
    "bits-group4.tif": ("1", {"compression": "group4"}),
    "grey.png": ("L", {"compress_level": 3}),
    "bits.png": ("1", {}),
}


def save_ways(page: Path, folder: Path) -> None:
    tile = np.asarray(Image.open(page).convert("L"))
    repeats = (HEIGHT // tile.shape[0] + 1, WIDTH // tile.shape[1] + 1)
    grey = Image.fromarray(np.tile(tile, repeats)[:HEIGHT, :WIDTH])
    threshold = 0.75 * float(np.median(tile))
    images = {
        "L": grey,
        "RGB": ImageOps.colorize(grey, black="#201008", white="#fff4d8"),
        "1": grey.point(lambda level: 255 * (level > threshold), "1"),
    }
    for name, (mode, options) in WAYS.items():
        images[mode].save(folder / name, **options)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("read_pages", type=Path)
    parser.add_argument("page", type=Path)
    parser.add_argument("--repeat", type=int, default=5)
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    print(f"| File | Scribal, ms | OpenCV {cv2.__version__}, ms |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        save_ways(arguments.page, Path(folder))
        for name in WAYS:
            path = f"{folder}/{name}"
            command = [arguments.read_pages, path, "--repeat", str(arguments.repeat)]
            ours = json.loads(subprocess.check_output(command))["seconds"]
            read = partial(cv2.imread, path, cv2.IMREAD_GRAYSCALE)
            theirs = min(timeit.repeat(read, number=1, repeat=arguments.repeat))
            print(f"| {name} | {1000 * ours:.1f} | {1000 * theirs:.1f} |")


if __name__ == "__main__":
    main()
