//! Paints a page's layers over white, on the pixel grid of the finest one.

use anyhow::{Result, ensure};
use image::metadata::Orientation;
use image::{GenericImageView, GrayImage, Luma};

use super::affine::Affine;
use super::content::{Layer, Style};
use super::picture::Picture;
use crate::input::codec::{Claim, upright};

/// A picture with under this share of the largest one's pixels, such as a logo, sets no resolution.
const MINOR_SHARE: f64 = 0.05;
/// How many times the page's pixels all layers may take to decode and paint.
const MAX_OVERDRAW: u64 = 32;

/// The part of a page of `page_size` points that `layers` cover.
pub fn compose(layers: &[Layer], page_size: (f32, f32), claim: &mut Claim) -> Result<GrayImage> {
    if layers.is_empty() {
        return Ok(GrayImage::from_pixel(64, 64, Luma([u8::MAX])));
    }
    let (to_canvas, [width, height]) = grid(layers, page_size)?;
    let scratch = |layer: &Layer| layer.pictures().map(Picture::scratch_bytes).sum();
    claim.reserve(width, height, layers.iter().map(scratch).max().unwrap_or(0))?;

    if let [Layer { picture, style }] = layers
        && picture.mask.is_none()
        && style.opacity == 1.0
        && (!picture.is_stencil || style.fill == 0)
        && let Some((orientation, [left, top])) =
            alignment(picture.size, style.placement.then(to_canvas), [width, height])
    {
        let page = picture.decode()?;
        if page.dimensions() == picture.size {
            let page = upright(page, Some(orientation));
            let is_cropped = page.dimensions() != (width, height);
            return Ok(if is_cropped {
                page.view(left, top, width, height).to_image()
            } else {
                page
            });
        }
    }

    let mut canvas = GrayImage::from_pixel(width, height, Luma([u8::MAX]));
    let mut allowance = MAX_OVERDRAW * canvas.len().max(1 << 20) as u64;
    for (index, layer) in layers.iter().enumerate() {
        ensure!(
            index == 0 || !layer.picture.has_colour_key,
            "the page is in layers that cannot be composed: one has a transparent colour"
        );
        let mut style = layer.style;
        style.placement = style.placement.then(to_canvas);
        let [columns, rows] = covered(style.placement, &canvas);
        let cost = (columns.len() * rows.len()) as u64
            + layer.pictures().map(Picture::pixels).sum::<u64>();
        ensure!(cost <= allowance, "the page's layers cover it more than {MAX_OVERDRAW} times");
        allowance -= cost;
        paint(&mut canvas, &layer.picture, &style)?;
    }
    Ok(canvas)
}

impl<'a> Layer<'a> {
    fn pictures(&self) -> impl Iterator<Item = &Picture<'a>> {
        std::iter::once(&self.picture).chain(self.picture.mask.as_deref())
    }
}

/// The map from points to the canvas's pixels, and the canvas's size.
fn grid(layers: &[Layer], page_size: (f32, f32)) -> Result<(Affine, [u32; 2])> {
    let placed = || {
        layers
            .iter()
            .flat_map(|layer| layer.pictures().map(|picture| (picture, layer.style.placement)))
    };
    let largest = placed().map(|(picture, _)| picture.pixels()).max().unwrap_or(0);
    let major =
        placed().filter(|(picture, _)| picture.pixels() as f64 >= MINOR_SHARE * largest as f64);
    let densities = major.map(|(picture, placement)| (density(picture.size, placement), placement));
    let finest = densities.max_by(|(a, _), (b, _)| (a[0] * a[1]).total_cmp(&(b[0] * b[1])));
    let (density, anchor) = finest.unwrap_or(([1.0; 2], Affine::scale(1.0, 1.0)));

    // The canvas's pixels coincide with the finest picture's.
    let [anchor, _] = anchor.bounds();
    let to_grid = Affine::shift(-anchor[0], -anchor[1]).then(Affine::scale(density[0], density[1]));
    let page = Affine::scale(page_size.0.into(), page_size.1.into()).then(to_grid).bounds();
    let [[left, right], [top, bottom]] = [0, 1].map(|axis| {
        let extents = layers.iter().map(|layer| layer.style.placement.then(to_grid).bounds());
        let (low, high) = extents.fold((f64::MAX, f64::MIN), |(low, high), [from, to]| {
            (low.min(from[axis]), high.max(to[axis]))
        });
        [low.max(page[0][axis]).round(), high.min(page[1][axis]).round()]
    });
    ensure!(left < right && top < bottom, "the page's images lie outside it");
    Ok((
        to_grid.then(Affine::shift(-left, -top)),
        [right - left, bottom - top].map(|side| side as u32),
    ))
}

/// A picture's pixels a point, across and down the page.
fn density((width, height): (u32, u32), placement: Affine) -> [f64; 2] {
    let sides = placement.sides();
    let [along, between] = [f64::from(width) / sides[0], f64::from(height) / sides[1]];
    if !(0.98..1.02).contains(&(along / between)) {
        // A fax's pixels are not square, and its writing must not come out squashed.
        return [along.max(between); 2];
    }
    if placement.0[0].abs() >= placement.0[1].abs() { [along, between] } else { [between, along] }
}

/// If a picture's own pixels fill the canvas: how it is turned, and where the canvas starts in it.
fn alignment(
    size: (u32, u32),
    placement: Affine,
    canvas: [u32; 2],
) -> Option<(Orientation, [u32; 2])> {
    let (width, height) = (f64::from(size.0), f64::from(size.1));
    let [a, b, c, d, ..] = placement.0.map(f64::round);
    let orientation = match [a / width, b / width, c / height, d / height] {
        [1.0, 0.0, 0.0, 1.0] => Orientation::NoTransforms,
        [-1.0, 0.0, 0.0, 1.0] => Orientation::FlipHorizontal,
        [1.0, 0.0, 0.0, -1.0] => Orientation::FlipVertical,
        [-1.0, 0.0, 0.0, -1.0] => Orientation::Rotate180,
        [0.0, 1.0, -1.0, 0.0] => Orientation::Rotate90,
        [0.0, -1.0, 1.0, 0.0] => Orientation::Rotate270,
        [0.0, 1.0, 1.0, 0.0] => Orientation::Rotate90FlipH,
        [0.0, -1.0, -1.0, 0.0] => Orientation::Rotate270FlipH,
        _ => return None,
    };
    let start = placement.bounds()[0].map(|low| -low.round() as u32);
    let fits = f64::from(start[0]) + f64::from(canvas[0]) <= (a + c).abs()
        && f64::from(start[1]) + f64::from(canvas[1]) <= (b + d).abs();
    fits.then_some((orientation, start))
}

/// The columns and the rows of `canvas` that a layer may touch.
fn covered(placement: Affine, canvas: &GrayImage) -> [std::ops::Range<u32>; 2] {
    let [low, high] = placement.bounds();
    [(0, canvas.width()), (1, canvas.height())]
        .map(|(axis, size)| low[axis] as u32..size.min(high[axis].ceil() as u32))
}

fn paint(canvas: &mut GrayImage, picture: &Picture, style: &Style) -> Result<()> {
    let Some(to_picture) = style.placement.inverse() else { return Ok(()) };
    let (tones, mask) = if picture.is_stencil {
        (GrayImage::from_pixel(1, 1, Luma([style.fill])), Some(picture))
    } else {
        (picture.decode()?, picture.mask.as_deref())
    };
    let mut opacities = mask.map(Picture::decode).transpose()?;
    if mask.is_some_and(|mask| mask.is_stencil) {
        opacities.iter_mut().for_each(image::imageops::invert);
    }
    let [columns, rows] = covered(style.placement, canvas);
    for (x, y) in rows.flat_map(|y| columns.clone().map(move |x| (x, y))) {
        let at = to_picture.apply([x, y].map(|index| f64::from(index) + 0.5));
        if !at.iter().all(|share| (0.0..1.0).contains(share)) {
            continue;
        }
        let opacity =
            style.opacity * opacities.as_ref().map_or(1.0, |mask| sample(mask, at) / 255.0);
        if opacity > 0.002 {
            let below = f32::from(canvas[(x, y)][0]);
            let tone = sample(&tones, at) * if style.darkens { below / 255.0 } else { 1.0 };
            canvas[(x, y)][0] = (below + opacity * (tone - below) + 0.5) as u8;
        }
    }
    Ok(())
}

/// Interpolates `image` at shares of its width and its height.
#[inline]
fn sample(image: &GrayImage, at: [f64; 2]) -> f32 {
    let neighbours = |share: f64, size: u32| {
        let position = (share * f64::from(size) - 0.5).max(0.0);
        let before = (position as u32).min(size - 1);
        (before, (before + 1).min(size - 1), (position - f64::from(before)) as f32)
    };
    let (left, right, across) = neighbours(at[0], image.width());
    let (top, bottom, down) = neighbours(at[1], image.height());
    let mix = |a: f32, b: f32, share: f32| a + share * (b - a);
    let row = |y| mix(image[(left, y)][0].into(), image[(right, y)][0].into(), across);
    mix(row(top), row(bottom), down)
}
