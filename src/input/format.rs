//! Tells a file's format from its first bytes.

use std::fs::{self, File};
use std::io::{Read, Seek};
use std::path::Path;

use anyhow::{Result, ensure};
use image::ImageFormat;

/// A PDF's signature may stand anywhere in this many bytes.
const HEAD_BYTES: usize = 1024;

/// The text near the start of a PNG that `inspect` drew, and that must never pass for a scan.
pub const INSPECTION_MARK: &str = "scribal inspect";

/// Files with these extensions are meant as pages, so one that cannot be read has failed.
const PAGE_EXTENSIONS: &[&str] = &[
    "jpg", "jpeg", "jpe", "jfif", "png", "tif", "tiff", "btf", "tf8", "ptif", "jp2", "j2k", "j2c",
    "jpc", "jpf", "jpx", "pbm", "pgm", "ppm", "pnm", "pam", "bmp", "dib", "webp", "pdf", "gif",
    "heic", "heif", "avif", "jxl", "djvu", "djv", "psd", "dng", "cr2", "cr3", "nef", "arw",
];

/// A format of images or scanned documents.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Jpeg,
    Jpeg2000,
    Png,
    Tiff,
    Pdf,
    /// One that the `image` crate reads for us.
    Plain(ImageFormat),
    /// A PNG with the [`INSPECTION_MARK`].
    Inspection,
    /// One that we know by name only.
    Unsupported(&'static str),
}

impl Format {
    /// The format of `file`, which is left at its start, or none for a file of another kind.
    pub fn of(file: &mut (impl Read + Seek)) -> Result<Option<Self>> {
        let mut head = Vec::with_capacity(HEAD_BYTES);
        file.take(HEAD_BYTES as u64).read_to_end(&mut head)?;
        ensure!(!head.is_empty(), "the file is empty");
        file.rewind()?;
        Ok(Self::of_head(&head))
    }

    fn of_head(head: &[u8]) -> Option<Self> {
        let has = |at: usize, bytes: &[u8]| head.get(at..at + bytes.len()) == Some(bytes);
        Some(match head {
            [0xff, 0xd8, 0xff, ..] => Self::Jpeg,
            [0x89, b'P', b'N', b'G', ..] if is_inspection(head) => Self::Inspection,
            [0x89, b'P', b'N', b'G', ..] => Self::Png,
            [b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..] => Self::Tiff,
            [0xff, 0x4f, 0xff, 0x51, ..] => Self::Jpeg2000,
            _ if has(0, b"\0\0\0\x0cjP  ") => Self::Jpeg2000,
            // These two signatures are short enough to open a text, so more must fit.
            [b'B', b'M', ..] if has(15, &[0; 3]) => Self::Plain(ImageFormat::Bmp),
            [b'P', b'1'..=b'7', rest @ ..] if opens_pnm(rest) => Self::Plain(ImageFormat::Pnm),
            _ if has(0, b"RIFF") && has(8, b"WEBP") => Self::Plain(ImageFormat::WebP),
            _ if has(0, b"GIF87a") || has(0, b"GIF89a") => Self::Unsupported("GIF"),
            _ if has(0, b"AT&TFORM") => Self::Unsupported("DjVu"),
            _ if has(0, b"8BPS\0") => Self::Unsupported("Photoshop"),
            _ if has(4, b"JXL \r\n") => Self::Unsupported("JPEG XL"),
            _ if has(4, b"ftypavif") => Self::Unsupported("AVIF"),
            _ if has(4, b"ftyphei") || has(4, b"ftypmif1") => Self::Unsupported("HEIF"),
            _ if opens_pdf(head) => Self::Pdf,
            _ => return None,
        })
    }
}

fn is_inspection(head: &[u8]) -> bool {
    head.windows(INSPECTION_MARK.len()).any(|window| window == INSPECTION_MARK.as_bytes())
}

/// Whether a line starts with a PDF's signature. Some servers and mailers put a header before it.
fn opens_pdf(head: &[u8]) -> bool {
    let mut lines = head.split(|byte| matches!(byte, b'\n' | b'\r'));
    lines.any(|line| line.strip_prefix(b"\xef\xbb\xbf").unwrap_or(line).starts_with(b"%PDF-"))
}

/// Whether what follows `P1` to `P7` is a comment, or the width and the height.
fn opens_pnm(rest: &[u8]) -> bool {
    let words = rest.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
    let is_header = |word: &[u8]| word[0] == b'#' || word == b"WIDTH";
    let sizes = words.clone().take_while(|word| word.iter().all(u8::is_ascii_digit));
    rest.first().is_some_and(u8::is_ascii_whitespace)
        && (words.take(1).any(is_header) || sizes.take(2).count() == 2)
}

/// Whether the name of `path` ends in one of `extensions`, in any letter case.
pub fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|one| own.eq_ignore_ascii_case(one)))
}

/// Whether the name of `path` promises an image or a PDF.
pub fn is_named_as_page(path: &Path) -> bool {
    has_extension(path, PAGE_EXTENSIONS)
}

/// Opens a regular file. A pipe or a device might never answer.
pub fn open(path: &Path) -> Result<File> {
    ensure!(fs::metadata(path)?.is_file(), "not a regular file");
    Ok(File::open(path)?)
}

/// The bytes of a regular file that is no larger than `limit`.
pub fn read_at_most(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let mut file = open(path)?;
    ensure!(
        file.metadata()?.len() <= limit,
        "the file is larger than the limit of {} MiB",
        limit >> 20
    );
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}
