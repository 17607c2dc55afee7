"""Saves one page in every way that the reader supports, through other people's encoders.

A name's first word tells which pixels it holds: those of `grey.png` exactly (`grey`) or roughly
(`lossy`), or those of `bits.png`. This made fixtures/formats:

    python ways.py fixtures/pages/hand1_1.jpg fixtures/formats --crop 101x59
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

from PIL import Image, ImageOps

import pdf

Turn = Image.Transpose
RGB = "-type TrueColor"
TILES = "-define tiff:tile-geometry=48x32"
ZIP = "-compress Zip"

# ImageMagick's options, for the source that the name's first word says.
CONVERTED = {
    "grey-raw.tif": "-compress None -define tiff:rows-per-strip=7",
    "grey-lzw.tif": "-compress LZW",
    "grey-packbits.tif": "-compress RLE",
    "grey-tiles.tif": f"{ZIP} {TILES}",
    "grey-16-big-endian.tif": f"{ZIP} -depth 16 -define tiff:endian=msb",
    "grey-12-in-16.tif": f"{ZIP} -depth 16 -evaluate RightShift 4",
    "grey-12.tif": "-depth 12 -compress RLE",
    "grey-white-is-zero.tif": f"{ZIP} -negate -define quantum:polarity=min-is-white",
    "grey-rgb.tif": f"{RGB} -compress LZW",
    "grey-rgb-16.tif": f"{RGB} {ZIP} -depth 16",
    "grey-rgb-planes.tif": f"{RGB} {ZIP} {TILES} -interlace Plane",
    "grey-palette.tif": "-type Palette -compress LZW",
    "grey-cmyk.tif": f"-colorspace CMYK {ZIP}",
    "grey-ycbcr.tif": f"{RGB} -colorspace YCbCr {ZIP}",
    "grey-lab.tif": f"{RGB} -colorspace Lab {ZIP}",
    "grey-alpha.tif": f"-negate -background black -alpha shape {ZIP}",
    "grey-turned.tif": f"-rotate -90 -orient RightTop {ZIP}",
    "grey-pyramid.ptif": ZIP,
    "grey-16.png": "-depth 16 -define png:bit-depth=16",
    "grey-12-in-16.png": "-depth 16 -evaluate RightShift 4 -define png:bit-depth=16",
    "grey-interlaced.png": "-interlace PNG -define png:color-type=2",
    "grey-palette.png": "-define png:color-type=3",
    "grey-alpha.png": "-negate -background black -alpha shape -define png:color-type=6",
    "grey.pgm": "",
    "grey.bmp": "-type Palette",
    "grey.webp": "-define webp:lossless=true",
    "grey.jp2": "",
    "grey-rgb.j2k": RGB,
    "lossy.webp": "-quality 90",
    "lossy.jpg": "-quality 90",
    "lossy-progressive.jpg": f"{RGB} -quality 90 -interlace JPEG -sampling-factor 2x2",
    "lossy-cmyk.jpg": "-colorspace CMYK -quality 95",
    "bits.pbm": "",
    "bits-raw.tif": "-depth 1 -compress None",
    "bits-white-is-zero.tif": "-depth 1 -compress Group4",
}

# tiffcp's options, and the file that it copies.
COPIED = {
    "grey-bigtiff.tif": ("-8 -c zip:2", "grey-raw.tif"),
    "lossy-jpeg.tif": ("-c jpeg:90 -r 16", "grey-raw.tif"),
    "lossy-jpeg-ycbcr.tif": ("-c jpeg:90 -t -w 48 -l 32", "grey-rgb.tif"),
    "lossy-jpeg-rgb.tif": ("-c jpeg:r:90 -r 16", "grey-rgb.tif"),
    "bits-g3.tif": ("-c g3:1d -r 16", "bits-white-is-zero.tif"),
    "bits-g3-2d-fill-lsb.tif": ("-c g3:2d:fill -f lsb2msb", "bits-raw.tif"),
    "bits-g4-lsb.tif": ("-c g4 -f lsb2msb", "bits-white-is-zero.tif"),
    "bits-g4-tiles.tif": ("-c g4 -t -w 48 -l 32", "bits-raw.tif"),
}


def pdf_pages(grey: Image.Image, bits: Image.Image) -> dict[str, pdf.Page]:
    width, height = size = grey.size
    paper, ink = (pdf.jpeg(Image.new("L", (width // 3, height // 3), tone)) for tone in (255, 0))
    stencil = pdf.fax(bits, "/ImageMask true")
    masked = pdf.Picture(ink.size, ink.entries, ink.data, ("Mask", stencil))
    soft = pdf.Picture(
        ink.size, ink.entries, ink.data, ("SMask", pdf.deflated(ImageOps.invert(grey)))
    )
    levels = bytes(range(255, -1, -1)).hex()
    palette = f"/ColorSpace [/Indexed /DeviceGray 255 <{levels}>] /BitsPerComponent 8"
    cut = height // 2
    halves = [pdf.deflated(grey.crop(box)) for box in [(0, 0, width, cut), (0, cut, width, height)]]
    bands = (
        f"q {width} 0 0 {cut} 0 {height - cut} cm /P0 Do Q {width} 0 0 {height - cut} 0 0 cm /P1 Do"
    )
    framed = ImageOps.expand(grey, (3, 4, 5, 6))
    crop_box = f"/CropBox [3 6 {3 + width} {6 + height}]"
    recognised = f"q {width} 0 0 {height} 0 0 cm /P0 Do Q BT 3 Tr ({'word ' * 110}) Tj ET"
    pages = {
        "lossy-jpeg": pdf.Page(size, [pdf.jpeg(grey.convert("RGB"))]),
        "lossy-cmyk": pdf.Page(size, [pdf.jpeg(grey.convert("CMYK"))]),
        "grey-jpeg2000": pdf.Page(size, [pdf.jpeg2000(grey)]),
        "grey-palette": pdf.Page(size, [pdf.deflated(ImageOps.invert(grey), palette)]),
        "grey-bands": pdf.Page(size, halves, content=bands),
        "grey-cropped": pdf.Page(framed.size, [pdf.deflated(framed)], crop_box),
        "grey-soft-mask": pdf.Page(size, [paper, soft]),
        "bits-fax-recognised": pdf.Page(size, [pdf.fax(bits)], content=recognised),
        "bits-jbig2": pdf.Page(size, [pdf.jbig2(bits)]),
        "bits-stencil": pdf.Page(size, [paper, stencil]),
        "bits-masked": pdf.Page(size, [paper, masked]),
    }
    for angle in (90, 180, 270):
        turned = bits.rotate(angle, expand=True)
        pages[f"bits-turned-{angle}"] = pdf.Page(turned.size, [pdf.fax(turned)], f"/Rotate {angle}")
    return pages


def save_every_way(grey: Image.Image, threshold: int, folder: Path) -> None:
    folder.mkdir(parents=True)
    bits = grey.point(lambda level: 255 * (level > threshold), "1")
    grey.save(folder / "grey.png")
    bits.save(folder / "bits.png")
    for name, options in CONVERTED.items():
        source = "bits.png" if name.startswith("bits") else "grey.png"
        subprocess.run(
            ["convert", source, "-strip", *options.split(), name], cwd=folder, check=True
        )
    for name, (options, source) in COPIED.items():
        subprocess.run(["tiffcp", *options.split(), source, name], cwd=folder, check=True)
    exif = Image.Exif()
    exif[274] = 8
    grey.transpose(Turn.ROTATE_270).save(folder / "lossy-turned.jpg", quality=90, exif=exif)
    grey.transpose(Turn.ROTATE_270).save(folder / "grey-turned.png", exif=exif)
    with tempfile.NamedTemporaryFile(suffix=".tif") as thumbnail:
        grey.resize((20, 12)).save(thumbnail.name, tiffinfo={254: 1})
        subprocess.run(
            ["tiffcp", thumbnail.name, "grey-lzw.tif", "grey-thumbnail-first.tif"],
            cwd=folder,
            check=True,
        )
    for name, page in pdf_pages(grey, bits).items():
        pdf.write(folder / f"{name}.pdf", [page])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("page", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--crop", help="WIDTHxHEIGHT, from the top left corner")
    arguments = parser.parse_args()
    grey = Image.open(arguments.page).convert("L")
    if arguments.crop:
        width, height = map(int, arguments.crop.split("x"))
        # Few greys make small files.
        grey = ImageOps.posterize(grey.crop((0, 0, width, height)), 3).point(
            lambda level: level + 16
        )
    save_every_way(grey, 128, arguments.folder)


if __name__ == "__main__":
    main()
