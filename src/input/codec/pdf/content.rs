//! Runs a page's content as far as it takes to know which images it paints, and where.

use anyhow::{Context, Result, bail, ensure};
use hayro_syntax::content::UntypedIter;
use hayro_syntax::object::{Array, Dict, Name, Object, Stream};
use hayro_syntax::page::{Page, Resources};

use super::affine::Affine;
use super::picture::Picture;
use super::plain_bytes;
use crate::input::codec::pixels::Colour;

/// The most content that a page may have, a form counting each time that it is painted.
const MAX_CONTENT_BYTES: u64 = 16 << 20;
/// Inline images are meant to be tiny, and are decoded outside the memory budget.
const MAX_INLINE_PIXELS: u64 = 1 << 26;
const MAX_LAYERS: usize = 4096;
const MAX_NESTING: usize = 32;
/// More visible type than this is no footer or stamp: the writing may have been turned into fonts.
const MAX_TYPE_BYTES: usize = 500;

/// A last operator that we add, since the library ends damaged content as it ends whole content.
const END_MARK: &[u8] = b"EndOfContent";
const DAMAGED: &str = "the page's content is damaged";

/// How something is painted.
#[derive(Debug, Clone, Copy)]
pub struct Style {
    /// From the unit square to the upright page, in points from its top left corner.
    pub placement: Affine,
    /// The grey in which a stencil is painted.
    pub fill: u8,
    pub opacity: f32,
    /// Whether it can only darken what lies below.
    pub darkens: bool,
    type_is_visible: bool,
    /// An effect that we cannot reproduce.
    effect: Option<&'static str>,
}

/// An image on a page.
pub struct Layer<'a> {
    pub picture: Picture<'a>,
    pub style: Style,
}

/// The images that `page` paints, from the bottom up. There are none only on an empty page.
pub fn layers<'a>(page: &Page<'a>) -> Result<Vec<Layer<'a>>> {
    let mut interpreter = Interpreter::default();
    let parts = match page.raw().get::<Object>("Contents") {
        Some(Object::Array(parts)) => {
            let found: Vec<Stream> = parts.filter_iter().collect();
            (found.len() == parts.raw_iter().count()).then_some(found)
        }
        Some(Object::Stream(part)) => Some(vec![part]),
        _ => page.raw().get_ref("Contents").is_none().then(Vec::new),
    };
    let content = interpreter.read(&parts.context("the page's content is missing")?)?;
    let style = Style {
        placement: Affine(page.initial_transform(true).as_coeffs()),
        fill: 0,
        opacity: 1.0,
        darkens: false,
        type_is_visible: true,
        effect: None,
    };
    interpreter.run(&content, page.resources(), style, 0)?;

    let Interpreter { layers, type_bytes, has_drawing, .. } = interpreter;
    ensure!(
        !layers.is_empty() || (type_bytes == 0 && !has_drawing),
        "the page holds type or drawings, but no scanned image"
    );
    ensure!(
        type_bytes <= MAX_TYPE_BYTES,
        "the page is in layers that cannot be composed: type is set over its image"
    );
    Ok(layers)
}

#[derive(Default)]
struct Interpreter<'a> {
    layers: Vec<Layer<'a>>,
    content_bytes: u64,
    inline_pixels: u64,
    /// Visible type since the last image. Recognised text is invisible, or lies under the scan.
    type_bytes: usize,
    has_drawing: bool,
}

impl<'a> Interpreter<'a> {
    fn read(&mut self, parts: &[Stream]) -> Result<Vec<u8>> {
        let mut content = Vec::new();
        for part in parts {
            let bytes = plain_bytes(part, MAX_CONTENT_BYTES)?;
            self.content_bytes += bytes.len().max(part.raw_data().len()) as u64 + 1;
            ensure!(
                self.content_bytes <= MAX_CONTENT_BYTES,
                "the page's content is over the limit of {} MiB",
                MAX_CONTENT_BYTES >> 20
            );
            content.extend(bytes.iter().chain(b"\n"));
        }
        content.extend(END_MARK);
        Ok(content)
    }

    fn run(
        &mut self,
        content: &[u8],
        resources: &Resources<'a>,
        mut style: Style,
        depth: usize,
    ) -> Result<()> {
        ensure!(depth <= MAX_NESTING, "the page's forms are nested more than {MAX_NESTING} deep");
        let mut saved = Vec::new();
        let mut instructions = UntypedIter::new(content);
        while let Some(instruction) = instructions.next() {
            let numbers = || {
                instruction
                    .operands()
                    .filter_map(|operand| Some(operand.clone().into_number()?.as_f64()))
                    .collect::<Vec<_>>()
            };
            match (&**instruction.operator, instruction.operands().last()) {
                (END_MARK, _) => return Ok(()),
                (b"q", _) => {
                    ensure!(saved.len() < MAX_LAYERS, "the page's content is nested too deeply");
                    saved.push(style);
                }
                (b"Q", _) => style = saved.pop().unwrap_or(style),
                (b"cm", _) => {
                    let matrix = numbers().try_into().ok().context(DAMAGED)?;
                    style.placement = Affine(matrix).then(style.placement);
                }
                (b"gs", Some(Object::Name(name))) => {
                    resources.get_ext_g_state(name).inspect(|state| style.apply(state));
                }
                (b"scn", Some(Object::Name(_))) => style.effect = Some("a pattern"),
                (b"g" | b"rg" | b"k" | b"sc" | b"scn", _) => style.fill = grey_of(&numbers()),
                (b"Tr", _) => style.type_is_visible = !matches!(numbers()[..], [3.0 | 7.0]),
                (b"Tj" | b"TJ" | b"'" | b"\"", Some(text))
                    if style.type_is_visible && style.opacity > 0.0 =>
                {
                    self.type_bytes += text_bytes(text)
                }
                (b"f" | b"F" | b"f*" | b"B" | b"B*" | b"b" | b"b*" | b"S" | b"s", _) => {
                    style.ensure_plain()?;
                    self.has_drawing = true;
                }
                (b"BI", Some(Object::Stream(image))) => {
                    let picture =
                        Picture::inline(image, resources, MAX_INLINE_PIXELS - self.inline_pixels)?;
                    self.inline_pixels += picture.pixels();
                    self.add(picture, style)?;
                }
                (b"Do", Some(Object::Name(name))) => {
                    let object =
                        resources.get_x_object(name).context("an image of the page is missing")?;
                    self.paint(object, resources, style, depth)?;
                }
                _ => {}
            }
        }
        bail!(DAMAGED)
    }

    fn paint(
        &mut self,
        object: Stream<'a>,
        resources: &Resources<'a>,
        mut style: Style,
        depth: usize,
    ) -> Result<()> {
        let entries = object.dict();
        if entries.get::<Name>("Subtype").as_deref() != Some(b"Form") {
            return self.add(Picture::new(object, resources)?, style);
        }
        if let Some(matrix) = entries.get("Matrix") {
            style.placement = Affine(matrix).then(style.placement);
        }
        let own = entries.get("Resources").map(Resources::new);
        let content = self.read(&[object])?;
        self.run(&content, own.as_ref().unwrap_or(resources), style, depth + 1)
    }

    fn add(&mut self, picture: Picture<'a>, mut style: Style) -> Result<()> {
        style.ensure_plain()?;
        ensure!(self.layers.len() < MAX_LAYERS, "the page has more than {MAX_LAYERS} layers");
        // An image's first row lies at the top of its unit square.
        style.placement = Affine([1.0, 0.0, 0.0, -1.0, 0.0, 1.0]).then(style.placement);
        self.layers.push(Layer { picture, style });
        self.type_bytes = 0;
        Ok(())
    }
}

impl Style {
    fn apply(&mut self, state: &Dict) {
        self.opacity = state.get("ca").unwrap_or(self.opacity).clamp(0.0, 1.0);
        match state.get::<Name>("BM").as_deref() {
            None => {}
            Some(b"Normal" | b"Compatible") => self.darkens = false,
            Some(b"Multiply" | b"Darken") => self.darkens = true,
            Some(_) => self.effect = Some("a blend mode"),
        }
        if state.get::<Dict>("SMask").is_some() {
            self.effect = Some("a transparency group");
        }
    }

    fn ensure_plain(&self) -> Result<()> {
        match self.effect {
            Some(effect) => {
                bail!("the page is in layers that cannot be composed: it uses {effect}")
            }
            None => Ok(()),
        }
    }
}

fn grey_of(colour: &[f64]) -> u8 {
    let samples: Vec<u8> = colour.iter().map(|level| (level * 255.0).round() as u8).collect();
    Colour::with_samples(samples.len()).map_or(0, |colour| colour.grey(&samples))
}

fn text_bytes(text: &Object) -> usize {
    let of_array = |array: &Array| {
        array.filter_iter::<hayro_syntax::object::String>().map(|text| text.len()).sum()
    };
    match text {
        Object::String(text) => text.len(),
        Object::Array(array) => of_array(array),
        _ => 0,
    }
}
