//! A cursive copybook, and each hand's departures from it.

use rand::RngExt;
use rand_pcg::Pcg32;

use super::sheet::Point;

/// Points that the pen passes, as x and y in tenths of the height of an `x`, with y upwards.
type Path = &'static [i8];

/// A letter's forms, of which a hand takes one, and its dot or bar.
struct Model(&'static [Path], Path);

const VOWELS: usize = 5;
const NO_MARK: Path = &[];

#[rustfmt::skip]
const COPYBOOK: &[Model] = &[
    /* a */ Model(&[&[7,9, 3,10, 0,5, 2,0, 6,4, 7,10, 7,3, 9,0], &[1,8, 4,10, 7,7, 6,2, 2,0, 0,3, 5,5, 9,0]], NO_MARK),
    /* e */ Model(&[&[0,3, 5,7, 4,10, 1,7, 1,2, 5,0], &[6,10, 1,9, 1,6, 4,5, 0,3, 2,0, 6,1]], NO_MARK),
    /* i */ Model(&[&[0,4, 2,10, 2,3, 4,0], &[1,10, 1,4, 2,0]], &[2,15, 3,16]),
    /* o */ Model(&[&[5,10, 1,8, 0,3, 3,0, 7,4, 5,10, 4,8, 9,8], &[4,10, 0,6, 2,0, 7,2, 7,8, 3,10]], NO_MARK),
    /* u */ Model(&[&[1,10, 0,3, 3,0, 6,4, 7,10, 7,3, 9,0], &[0,10, 2,0, 7,10, 9,0]], NO_MARK),
    /* b */ Model(&[&[0,6, 4,16, 3,21, 1,15, 1,2, 4,0, 7,5, 6,9, 9,8], &[1,20, 1,8, 1,0, 2,7, 6,9, 7,3, 2,0]], NO_MARK),
    /* c */ Model(&[&[6,8, 4,10, 0,6, 2,0, 6,1], &[5,10, 1,7, 1,1, 6,0]], NO_MARK),
    /* d */ Model(&[&[6,9, 2,9, 0,4, 2,0, 6,5, 7,20, 7,4, 9,0], &[5,9, 0,6, 2,0, 7,3, 6,13, 1,19]], NO_MARK),
    /* f */ Model(&[&[0,6, 5,16, 4,21, 2,14, 2,-8, 5,-5, 2,3, 7,3], &[7,19, 4,20, 2,12, 2,0, 1,-9]], &[0,8, 6,9]),
    /* g */ Model(&[&[7,9, 3,10, 0,5, 2,0, 6,4, 7,10, 7,-4, 4,-10, 2,-7, 9,1], &[6,10, 1,8, 1,2, 5,3, 7,10, 7,-5, 4,-9, -1,-7]], NO_MARK),
    /* h */ Model(&[&[0,6, 4,16, 3,21, 1,14, 1,0, 3,7, 7,9, 7,3, 9,0], &[1,20, 1,9, 1,0, 4,8, 7,7, 8,0]], NO_MARK),
    /* k */ Model(&[&[1,20, 1,9, 1,0, 2,7, 6,10, 6,6, 2,5, 8,0], &[1,20, 1,0, 2,5, 7,11, 3,5, 8,0]], NO_MARK),
    /* l */ Model(&[&[0,5, 4,15, 4,21, 1,16, 1,4, 4,0], &[2,20, 1,10, 1,2, 4,0]], NO_MARK),
    /* m */ Model(&[&[0,9, 1,6, 1,0, 3,8, 6,9, 6,0, 8,8, 11,9, 11,2, 13,0], &[0,10, 1,0, 5,10, 6,0, 10,10, 12,0]], NO_MARK),
    /* n */ Model(&[&[0,9, 1,6, 1,0, 3,8, 7,9, 7,2, 9,0], &[0,10, 1,0, 6,10, 8,0]], NO_MARK),
    /* p */ Model(&[&[1,11, 1,0, 1,-10, 2,5, 6,10, 8,5, 3,0, 9,1], &[1,10, 0,-10, 2,6, 6,9, 7,3, 9,0]], NO_MARK),
    /* r */ Model(&[&[0,3, 2,11, 3,9, 6,9, 6,3, 8,0], &[0,10, 1,0, 2,7, 5,10, 7,9]], NO_MARK),
    /* s */ Model(&[&[0,3, 4,11, 6,4, 4,0, 1,1, 7,1], &[6,9, 3,10, 1,7, 6,3, 4,0, 0,1]], NO_MARK),
    /* t */ Model(&[&[0,5, 2,17, 2,4, 5,0], &[2,18, 2,8, 2,1, 5,1]], &[-1,11, 3,12, 7,12]),
    /* v */ Model(&[&[0,10, 3,0, 7,10, 9,9], &[0,9, 1,3, 4,0, 7,6, 6,10]], NO_MARK),
    /* w */ Model(&[&[0,10, 2,0, 5,8, 8,0, 11,10], &[1,10, 0,3, 3,0, 6,8, 6,2, 9,0, 11,6, 10,10]], NO_MARK),
    /* y */ Model(&[&[0,10, 1,2, 4,1, 7,10, 7,-4, 4,-10, 2,-7, 9,1], &[0,10, 4,1, 8,10, 4,-2, 0,-10]], NO_MARK),
];

/// A letter as one hand writes it, in multiples of the height of an `x`.
#[derive(Debug, Clone)]
pub struct Letter {
    pub body: Vec<Point>,
    pub mark: Vec<Point>,
    pub width: f32,
    /// Whether the pen ends where it can run on into the next letter.
    pub can_join: bool,
}

/// One hand's alphabet.
pub fn draw(rng: &mut Pcg32) -> Vec<Letter> {
    let breadth: f32 = rng.random_range(0.85..1.35);
    let reach: [f32; 2] = [rng.random_range(0.65..1.15), rng.random_range(0.65..1.15)];
    let letter = |Model(forms, mark): &Model| {
        let form = forms[rng.random_range(0..forms.len())];
        let breadth = breadth * rng.random_range(0.85..1.15);
        let mut shape = |path: Path| -> Vec<Point> {
            let point = |point: &[i8; 2]| {
                let [x, y] =
                    point.map(|tenths| f32::from(tenths) / 10.0 + rng.random_range(-0.09..0.09));
                let within = y.clamp(0.0, 1.0);
                [x * breadth, within + (y - within) * reach[usize::from(y > 0.0)]]
            };
            path.as_chunks().0.iter().map(point).collect()
        };
        let (body, mark) = (shape(form), shape(mark));
        let width = body.iter().map(|point| point[0]).fold(0.0, f32::max);
        let can_join = body.last().is_some_and(|end| end[0] > 0.7 * width);
        Letter { body, mark, width, can_join }
    };
    COPYBOOK.iter().map(letter).collect()
}

/// The letters of a word that could be spoken: vowels and consonants mostly alternate.
pub fn word(rng: &mut Pcg32) -> Vec<usize> {
    let mut is_vowel = rng.random_bool(0.3);
    let length = rng.random_range(2..9);
    let letter = |_| {
        let index = rng.random_range(if is_vowel { 0..VOWELS } else { VOWELS..COPYBOOK.len() });
        is_vowel = rng.random_bool(if is_vowel { 0.1 } else { 0.8 });
        index
    };
    (0..length).map(letter).collect()
}
