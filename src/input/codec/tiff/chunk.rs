//! Decodes a page's strips or tiles into its grey image.

use std::io::{self, BufRead, BufReader, Cursor, Read, Seek, SeekFrom};

use anyhow::{Context, Result, ensure};
use flate2::bufread::ZlibDecoder;
use hayro_ccitt::DecodeSettings;
use image::GrayImage;
use zune_jpeg::zune_core::bytestream::ZCursor;

use super::layout::{Compression, Layout, UNREADABLE_OLD_JPEG};
use super::streams::{Lzw, PackBits, Reversed};
use crate::input::codec::jpeg::Jpeg;
use crate::input::codec::pixels::{Converter, PixelFormat};
use crate::input::codec::{CUT_SHORT, fax};

/// Rows are decompressed in bands of about this size, which stay in the cache.
const BAND_BYTES: usize = 1 << 17;

pub fn decode_all(file: &mut (impl BufRead + Seek), layout: &Layout) -> Result<GrayImage> {
    let file_bytes = file.seek(SeekFrom::End(0))?;
    let is_in_file = |&(offset, length): &(u64, u64)| offset.saturating_add(length) <= file_bytes;
    // Writers overstate the length of a raw last strip. One that really lacks rows fails below.
    if layout.compression != Compression::None {
        ensure!(layout.chunks.iter().all(is_in_file), CUT_SHORT);
        let to_read: u64 = layout.chunks.iter().map(|&(_, length)| length).sum();
        let stored = layout.pixels.row_bytes(layout.width) as u64 * u64::from(layout.height);
        ensure!(to_read <= file_bytes + 2 * stored, "the strips or tiles overlap");
    }

    let mut image = GrayImage::new(layout.width, layout.height);
    let mut chunks = Chunks {
        file,
        layout,
        plane_format: layout.plane_format(),
        converter: Converter::new(&layout.pixels),
        band: Vec::new(),
    };
    let (width, chunk_width) = (layout.width as usize, layout.chunk_width as usize);
    for (down, stripe) in image.chunks_mut(width * layout.chunk_height as usize).enumerate() {
        for (across, left) in (0..width).step_by(chunk_width).enumerate() {
            let columns = left..width.min(left + chunk_width);
            let mut rows: Vec<_> =
                stripe.chunks_mut(width).map(|row| &mut row[columns.clone()]).collect();
            chunks.decode(down * layout.chunks_across() + across, &mut rows)?;
        }
    }
    Ok(image)
}

struct Chunks<'a, R> {
    file: &'a mut R,
    layout: &'a Layout,
    plane_format: PixelFormat,
    converter: Converter<'a>,
    band: Vec<u8>,
}

impl<R: BufRead + Seek> Chunks<'_, R> {
    /// Fills `rows`, the part of the page that the chunk at `index` of each plane covers.
    fn decode(&mut self, index: usize, rows: &mut [&mut [u8]]) -> Result<()> {
        let layout = self.layout;
        if let Compression::Fax { encoding, rows_are_byte_aligned } = layout.compression {
            let settings = DecodeSettings {
                columns: layout.chunk_width,
                rows: rows.len() as u32,
                end_of_block: true,
                end_of_line: false,
                rows_are_byte_aligned,
                encoding,
                strict: true,
                cancel: None,
            };
            let mut data = Vec::new();
            compressed(self.file, layout, index)?.read_to_end(&mut data)?;
            let tones = [0, 255].map(|sample| layout.pixels.colour.grey(&[sample]));
            return fax::decode(&data, &settings, tones, rows);
        }
        if layout.planes > 1 {
            return self.decode_planes(index, rows);
        }
        let row_bytes = self.plane_format.row_bytes(layout.chunk_width);
        let mut stream = decompressed(self.file, layout, index, rows.len())?;
        for rows in rows.chunks_mut(BAND_BYTES.div_ceil(row_bytes)) {
            self.band.resize(rows.len() * row_bytes, 0);
            stream.read_exact(&mut self.band)?;
            for (stored, greys) in self.band.chunks_mut(row_bytes).zip(rows) {
                if layout.is_differenced {
                    accumulate(stored, &self.plane_format);
                }
                self.converter.convert(stored, greys);
            }
        }
        Ok(finish(stream)?)
    }

    fn decode_planes(&mut self, index: usize, rows: &mut [&mut [u8]]) -> Result<()> {
        let layout = self.layout;
        let row_bytes = self.plane_format.row_bytes(layout.chunk_width);
        let mut planes = Vec::new();
        for index in (index..).step_by(layout.chunks_a_plane()).take(layout.planes) {
            let mut plane = vec![0; row_bytes * rows.len()];
            let mut stream = decompressed(self.file, layout, index, rows.len())?;
            stream.read_exact(&mut plane)?;
            finish(stream)?;
            planes.push(plane);
        }
        let mut samples = vec![0; layout.chunk_width as usize];
        self.band.resize(samples.len() * layout.planes, 0);
        for (y, greys) in rows.iter_mut().enumerate() {
            for (offset, plane) in planes.iter_mut().enumerate() {
                let stored = &mut plane[y * row_bytes..][..row_bytes];
                if layout.is_differenced {
                    accumulate(stored, &self.plane_format);
                }
                self.plane_format.unpack(stored, &mut samples);
                for (pixel, &sample) in self.band.chunks_exact_mut(layout.planes).zip(&samples) {
                    pixel[offset] = sample;
                }
            }
            layout.pixels.weigh(&self.band, greys);
        }
        Ok(())
    }
}

fn compressed<'a>(
    file: &'a mut (impl BufRead + Seek),
    layout: &Layout,
    index: usize,
) -> io::Result<Box<dyn BufRead + 'a>> {
    let (offset, length) = layout.chunks[index];
    // A relative seek keeps what is buffered, which is the next strip more often than not.
    let position = file.stream_position()?;
    file.seek_relative(offset.wrapping_sub(position).cast_signed())?;
    let bytes = file.take(length);
    let is_reversed =
        layout.has_reversed_bits && !matches!(layout.compression, Compression::Jpeg { .. });
    Ok(if is_reversed { Box::new(BufReader::new(Reversed(bytes))) } else { Box::new(bytes) })
}

/// At least the first `rows` rows of a chunk, in the layout's plane format.
fn decompressed<'a>(
    file: &'a mut (impl BufRead + Seek),
    layout: &Layout,
    index: usize,
    rows: usize,
) -> Result<Box<dyn Read + 'a>> {
    let bytes = compressed(file, layout, index)?;
    let stream: Box<dyn Read> = match &layout.compression {
        Compression::None | Compression::Fax { .. } => Box::new(bytes),
        Compression::Lzw => Box::new(Lzw::new(bytes)?),
        Compression::Deflate => Box::new(ZlibDecoder::new(bytes)),
        Compression::PackBits => Box::new(PackBits::new(bytes)),
        Compression::Jpeg { tables } => {
            let samples = jpeg_samples(bytes, tables, layout);
            ensure!(samples.is_ok() || !layout.is_old_jpeg, UNREADABLE_OLD_JPEG);
            return Ok(Box::new(Cursor::new(samples?)));
        }
    };
    match layout.luma_block {
        Some(block) => Ok(Box::new(Cursor::new(luma_samples(stream, block, layout, rows)?))),
        None => Ok(stream),
    }
}

/// Reads past a chunk's last row, which is when Deflate verifies its checksum.
fn finish(mut stream: impl Read) -> io::Result<()> {
    match stream.read(&mut [0]) {
        Err(error) if error.kind() == io::ErrorKind::InvalidInput => Err(error),
        _ => Ok(()),
    }
}

fn jpeg_samples(mut chunk: impl Read, tables: &[u8], layout: &Layout) -> Result<Vec<u8>> {
    // The shared tables are a stream of their own. Its end marker and the chunk's start marker go.
    let mut stream = tables[..tables.len().saturating_sub(2)].to_vec();
    if !stream.is_empty() {
        chunk.read_exact(&mut [0; 2])?;
    }
    chunk.read_to_end(&mut stream)?;
    let mut jpeg = Jpeg::open(ZCursor::new(&stream))?;
    let (width, height) = jpeg.size;
    let row_bytes = layout.plane_format().row_bytes(width);
    // A writer may fill the last strip to a whole block.
    let fits = width == layout.chunk_width && height <= layout.chunk_height.next_multiple_of(16);
    ensure!(fits, "a JPEG of {width} x {height} pixels does not fit its strip or tile");
    let samples = match layout.luma_block {
        Some(_) => jpeg.colour_and_samples()?.1,
        None => jpeg.stored_samples()?,
    };
    Some(samples)
        .filter(|samples| samples.len() == row_bytes * height as usize)
        .context("a JPEG strip or tile has other colours than its page")
}

/// The luma of YCbCr data, where each block holds its pixels' luma and then one Cb and one Cr.
fn luma_samples(
    mut stream: impl Read,
    [across, down]: [usize; 2],
    layout: &Layout,
    rows: usize,
) -> Result<Vec<u8>> {
    let (width, block_bytes) = (layout.chunk_width as usize, across * down + 2);
    ensure!(
        !layout.is_differenced || block_bytes == 3,
        "subsampled colour with a predictor is not supported"
    );
    let mut blocks = vec![0; width.div_ceil(across) * block_bytes];
    let mut luma = Vec::new();
    for _ in 0..rows.div_ceil(down) {
        stream.read_exact(&mut blocks)?;
        for y in 0..down {
            let row = blocks.chunks(block_bytes).flat_map(|block| &block[y * across..][..across]);
            luma.extend(row.take(width));
        }
    }
    Ok(luma)
}

/// Undoes the horizontal predictor.
fn accumulate(row: &mut [u8], format: &PixelFormat) {
    /// With the sums in registers, no sample waits for the store of the one before.
    fn bytes<const N: usize>(row: &mut [u8]) {
        let mut sums = [0_u8; N];
        for pixel in row.as_chunks_mut::<N>().0 {
            for (sum, sample) in sums.iter_mut().zip(pixel) {
                *sum = sum.wrapping_add(*sample);
                *sample = *sum;
            }
        }
    }
    match (format.bits, format.samples) {
        (8, 1) => bytes::<1>(row),
        (8, 3) => bytes::<3>(row),
        (8, 4) => bytes::<4>(row),
        (8, step) => {
            (step..row.len()).for_each(|at| row[at] = row[at].wrapping_add(row[at - step]))
        }
        (_, step) => {
            let (pairs, swap) = (row.as_chunks_mut().0, if format.little_endian { 0 } else { 8 });
            for at in step..pairs.len() {
                let [left, own] =
                    [at - step, at].map(|at| u16::from_le_bytes(pairs[at]).rotate_left(swap));
                pairs[at] = left.wrapping_add(own).rotate_left(swap).to_le_bytes();
            }
        }
    }
}
