//! Scanned PDFs: a page is the images that it paints, at their own resolution.
//!
//! `hayro-syntax` parses the file. [`content`] finds a page's layers, [`picture`] decodes each,
//! and [`compose`] puts them together. Type and drawings, such as a footer, are left out.

mod affine;
mod compose;
mod content;
mod picture;

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use flate2::bufread::ZlibDecoder;
use hayro_syntax::object::{Dict, Stream};
use hayro_syntax::{Filter, LoadPdfError, Pdf};
use image::GrayImage;
use memmap2::Mmap;

use super::{CUT_SHORT, Claim, map};

/// A whole file has `%%EOF` within this many bytes of its end.
const TAIL_BYTES: usize = 4096;

/// A parsed PDF.
pub struct Document {
    pdf: Pdf,
    bytes: Arc<Mmap>,
}

impl Document {
    /// The library mends what it can and drops what it cannot, so we check that nothing is gone.
    pub fn open(file: &File) -> Result<Self> {
        let bytes = Arc::new(map(file)?);
        let tail = &bytes[bytes.len().saturating_sub(TAIL_BYTES)..];
        ensure!(tail.windows(5).any(|word| word == b"%%EOF"), CUT_SHORT);
        let pdf = Pdf::new(bytes.clone()).map_err(|error| match error {
            LoadPdfError::Decryption(_) => anyhow!("the PDF is encrypted"),
            LoadPdfError::Invalid => anyhow!("the PDF is damaged"),
        })?;
        let document = Self { pdf, bytes };
        let found = document.len();
        let stated = document.stated_pages().unwrap_or(found);
        ensure!(
            found >= stated,
            "the PDF is damaged: only {found} of its {stated} pages can be found"
        );
        document.release_bytes();
        Ok(document)
    }

    pub fn len(&self) -> u32 {
        self.pdf.pages().len() as u32
    }

    fn stated_pages(&self) -> Option<u32> {
        let objects = self.pdf.xref();
        objects.get::<Dict>(objects.root_id())?.get::<Dict>("Pages")?.get("Count")
    }

    /// Decodes `page`, counted from 1.
    pub fn decode(&self, page: u32, claim: &mut Claim) -> Result<GrayImage> {
        let page = self.pdf.pages().get((page as usize).wrapping_sub(1));
        let page = page.with_context(|| format!("the file ends with page {}", self.len()))?;
        let image = compose::compose(&content::layers(page)?, page.render_dimensions(), claim);
        self.release_bytes();
        image
    }

    /// Keeps the pages read so far from counting towards this process's memory.
    #[allow(unsafe_code)]
    fn release_bytes(&self) {
        // SAFETY: A read-only map of a file reads the same bytes again when it is next touched.
        #[cfg(unix)]
        let _ = unsafe { self.bytes.unchecked_advise(memmap2::UncheckedAdvice::DontNeed) };
    }
}

/// Checks that a deflated stream is whole and inflates to at most `limit` bytes. The library
/// would hand back the start of a damaged one, and inflate without bound.
fn check_deflated(stream: &Stream, limit: u64) -> Result<()> {
    let filters = stream.filters();
    let expands = |filter: &&Filter| {
        matches!(filter, Filter::FlateDecode | Filter::LzwDecode | Filter::RunLengthDecode)
    };
    ensure!(filters.iter().filter(expands).count() <= 1, "a stream is compressed more than once");
    if filters.first() == Some(&Filter::FlateDecode) {
        let data = stream.raw_data();
        let inflated = io::copy(&mut ZlibDecoder::new(&*data).take(limit + 1), &mut io::sink());
        // Some writers leave the checksum out. A picture that lacks rows is caught by its size.
        let is_only_unfinished =
            inflated.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::UnexpectedEof);
        ensure!(
            is_only_unfinished || inflated? <= limit,
            "a stream inflates past its limit of {limit} bytes"
        );
    }
    Ok(())
}

/// The bytes of a stream that is not a picture.
fn plain_bytes<'a>(stream: &Stream<'a>, limit: u64) -> Result<Cow<'a, [u8]>> {
    check_deflated(stream, limit)?;
    stream.decoded_data().map_err(|_| anyhow!("a stream of the PDF is damaged"))
}
