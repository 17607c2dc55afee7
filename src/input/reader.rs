//! Decodes a [`Source`] to a grey page.

use std::io;
use std::panic::{self, AssertUnwindSafe};

use anyhow::{Context, anyhow, ensure};
use image::{GenericImageView, GrayImage};

use super::budget::{Budget, Claim};
use super::layout::{Layout, NOT_A_LAYOUT};
use super::{Area, Rect, Source, codec};
use crate::{Error, Result};

/// Reads pages, from any number of threads, within a bound on their memory.
#[derive(Default)]
pub struct Reader {
    budget: Budget,
    decoder: codec::Decoder,
}

impl Reader {
    /// Decodes `source` and hands it to `then`.
    ///
    /// Waits while other threads' pages fill the memory budget. This page's share covers its
    /// decoding and two more bytes a pixel for `then`. A file that is unreadable in any way, even
    /// to the point of a decoder's panic, gives an [`Error::File`].
    pub fn with_page<T>(&self, source: &Source, then: impl FnOnce(GrayImage) -> T) -> Result<T> {
        let mut claim = self.budget.claim();
        let page = guarded(|| self.read(source, &mut claim)).map_err(|error| {
            let page =
                if source.page == 1 { String::new() } else { format!("page {}: ", source.page) };
            Error::file(&source.path, page + &cause(&error))
        })?;
        Ok(then(page))
    }

    fn read(&self, source: &Source, claim: &mut Claim) -> anyhow::Result<GrayImage> {
        let page = self.decoder.decode(&source.path, source.page, claim)?;
        let part = match &source.area {
            Area::Whole => return Ok(page),
            Area::Rect(rect) => crop(&page, *rect),
            Area::Layout { region, .. } => Layout::read(&source.layout_file().unwrap_or_default())
                .and_then(|layout| layout.context(NOT_A_LAYOUT)?.cut(&page, region.as_deref())),
        };
        part.with_context(|| format!("region {}", source.area))
    }
}

/// The part of `rect` that lies on `page`.
fn crop(page: &GrayImage, rect: Rect) -> anyhow::Result<GrayImage> {
    let (width, height) = page.dimensions();
    ensure!(
        rect.x < width && rect.y < height,
        "lies outside the page of {width} x {height} pixels"
    );
    Ok(page
        .view(rect.x, rect.y, rect.width.min(width - rect.x), rect.height.min(height - rect.y))
        .to_image())
}

/// Runs a decoder, and turns its panic into an error.
pub(super) fn guarded<T>(decode: impl FnOnce() -> anyhow::Result<T>) -> anyhow::Result<T> {
    panic::catch_unwind(AssertUnwindSafe(decode)).unwrap_or_else(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str);
        let message = message.or_else(|| panic.downcast_ref::<&str>().copied());
        Err(anyhow!("the decoder gave up: {}", message.unwrap_or("no reason given")))
    })
}

/// A decoder's error as one line for the user.
pub(super) fn cause(error: &anyhow::Error) -> String {
    if error.chain().filter_map(io_error).any(|error| error.kind() == io::ErrorKind::UnexpectedEof)
    {
        return codec::CUT_SHORT.to_owned();
    }
    let mut links: Vec<String> = error.chain().map(ToString::to_string).collect();
    // Some libraries' messages already end with their source's.
    links.dedup_by(|source, message| message.ends_with(source.as_str()));
    links.join(": ").split_whitespace().collect::<Vec<_>>().join(" ")
}

/// These libraries do not give an error of reading as their own error's source.
fn io_error<'a>(error: &'a (dyn std::error::Error + 'static)) -> Option<&'a io::Error> {
    match (error.downcast_ref(), error.downcast_ref()) {
        (Some(png::DecodingError::IoError(error)), _)
        | (_, Some(image::ImageError::IoError(error))) => Some(error),
        _ => error.downcast_ref(),
    }
}
