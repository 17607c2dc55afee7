"""Writes scanned PDFs as scanners do, for the checks of the reader."""

import io
import struct
import zlib
from dataclasses import dataclass, field
from pathlib import Path

from PIL import Image


@dataclass
class Picture:
    """An image object: the entries of its dictionary, its data and perhaps its mask."""

    size: tuple[int, int]
    entries: str
    data: bytes
    mask: "tuple[str, Picture] | None" = None


@dataclass
class Page:
    """A page whose content paints its pictures as /P0, /P1 and so on. A pixel is a point."""

    size: tuple[int, int]
    pictures: list[Picture] = field(default_factory=list)
    entries: str = ""
    content: str | None = None


def encoded(image: Image.Image, kind: str, **options: object) -> bytes:
    data = io.BytesIO()
    image.save(data, kind, **options)
    return data.getvalue()


def colours(image: Image.Image) -> str:
    space = {"1": "Gray", "L": "Gray", "RGB": "RGB", "CMYK": "CMYK"}[image.mode]
    return f"/ColorSpace /Device{space} /BitsPerComponent {1 if image.mode == '1' else 8}"


def deflated(image: Image.Image, entries: str | None = None) -> Picture:
    entries = f"{entries or colours(image)} /Filter /FlateDecode"
    return Picture(image.size, entries, zlib.compress(image.tobytes()))


def jpeg(image: Image.Image) -> Picture:
    inverted = "/Decode [1 0 1 0 1 0 1 0]" if image.mode == "CMYK" else ""
    entries = f"{colours(image)} {inverted} /Filter /DCTDecode"
    return Picture(image.size, entries, encoded(image, "JPEG", quality=90))


def jpeg2000(image: Image.Image) -> Picture:
    return Picture(image.size, "/Filter /JPXDecode", encoded(image, "JPEG2000"))


def group4(bits: Image.Image) -> bytes:
    """The Group 4 code of a 1-bit image, with its black as the fax's black."""
    inverted = bits.point(lambda bit: 0 if bit else 255)
    data = encoded(inverted, "TIFF", compression="group4", strip_size=1 << 30)
    tags = Image.open(io.BytesIO(data)).getexif()
    offset, length = (
        tags[tag][0] if isinstance(tags[tag], tuple) else tags[tag] for tag in (273, 279)
    )
    return data[offset : offset + length]


def fax(bits: Image.Image, entries: str | None = None) -> Picture:
    settings = f"/Filter /CCITTFaxDecode /DecodeParms << /K -1 /Columns {bits.width} >>"
    return Picture(bits.size, f"{entries or colours(bits)} {settings}", group4(bits))


def jbig2(bits: Image.Image) -> Picture:
    """A page segment and one generic region, which is coded as Group 4."""
    page = struct.pack(">IIIIBH", *bits.size, 0, 0, 0, 0)
    region = struct.pack(">IIIIBB", *bits.size, 0, 0, 0, 1) + group4(bits)
    segments = [
        struct.pack(">IBBBI", number, kind, 0, 1, len(data)) + data
        for number, (kind, data) in enumerate([(48, page), (38, region)])
    ]
    return Picture(bits.size, f"{colours(bits)} /Filter /JBIG2Decode", b"".join(segments))


def write(path: Path, pages: list[Page]) -> None:
    objects: list[bytes] = [b"<< /Type /Catalog /Pages 2 0 R >>", b""]

    def add(entries: str, data: bytes | None = None) -> str:
        if data is None:
            objects.append(f"<< {entries} >>".encode())
        else:
            head = f"<< {entries} /Length {len(data)} >>\nstream\n"
            objects.append(head.encode() + data + b"\nendstream")
        return f"{len(objects)} 0 R"

    def add_picture(picture: Picture) -> str:
        mask = f"/{picture.mask[0]} {add_picture(picture.mask[1])}" if picture.mask else ""
        size = "/Width {} /Height {}".format(*picture.size)
        return add(f"/Subtype /Image {size} {picture.entries} {mask}", picture.data)

    def add_page(page: Page) -> str:
        width, height = page.size
        names = [f"/P{index}" for index in range(len(page.pictures))]
        content = page.content or f"{width} 0 0 {height} 0 0 cm " + " ".join(
            f"{name} Do" for name in names
        )
        listed = " ".join(
            f"{name} {add_picture(picture)}"
            for name, picture in zip(names, page.pictures, strict=True)
        )
        return add(
            f"/Type /Page /Parent 2 0 R /MediaBox [0 0 {width} {height}] {page.entries} "
            f"/Resources << /XObject << {listed} >> >> /Contents {add('', content.encode())}"
        )

    kids = " ".join(add_page(page) for page in pages)
    objects[1] = f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} >>".encode()
    with path.open("wb") as file:
        file.write(b"%PDF-1.5\n%\xe2\xe3\xcf\xd3\n")
        table = f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
        for number, body in enumerate(objects, 1):
            table += f"{file.tell():010} 00000 n \n"
            file.write(b"%d 0 obj\n%b\nendobj\n" % (number, body))
        trailer = f"trailer\n<< /Size {len(objects) + 1} /Root 1 0 R >>\nstartxref\n{file.tell()}"
        file.write(f"{table}{trailer}\n%%EOF\n".encode())
