//! What there is to time: the kernels, each method's encoding, and a search.

use image::GrayImage;
use rayon::prelude::*;

use crate::compute::{Device, Size, Workload, kernels};
use crate::matching::{InMemory, Query, identify, search};
use crate::method::{FitError, Method, Model, Outcome, Record, Run};
use crate::progress::Silent;
use crate::synthetic::Hand;
use crate::{Error, Result};

const HANDS: usize = 4;
/// The width and height of a page, 2 MP.
const PAGE: (u32, u32) = (1650, 1210);
/// The share of synthetic pages that a method may give to the wrong hand. Chance would miss 3 in 4.
const MISTAKES: f64 = 0.25;

/// A kernel or a method.
pub struct Case {
    /// Its name in reports.
    pub name: String,
    /// The largest error that passes.
    pub tolerance: f64,
    workload: Box<dyn Fn(Size) -> Result<Workload>>,
}

impl Case {
    pub(super) fn new(
        name: &str,
        tolerance: f64,
        workload: impl Fn(Size) -> Result<Workload> + 'static,
    ) -> Self {
        Self { name: name.to_owned(), tolerance, workload: Box::new(workload) }
    }

    /// Makes its input, and fits whatever it needs.
    pub fn workload(&self, size: Size) -> Result<Workload> {
        (self.workload)(size)
    }
}

/// Every kernel, then every method, then a search with the default method.
pub fn cases() -> Vec<Case> {
    let kernels = kernels().map(|k| Case::new(k.name, k.tolerance, |size| Ok((k.workload)(size))));
    let methods =
        Method::built_in().map(|name| Case::new(name, MISTAKES, |size| encoding(name, size)));
    kernels.chain(methods).chain([Case::new("search", MISTAKES, searching)]).collect()
}

/// Page `n` is by hand `n % HANDS`, and no two have one text.
fn pages(numbers: std::ops::Range<usize>) -> Vec<GrayImage> {
    let write = |page: usize| Hand::new((page % HANDS) as u64).write(page as u64, PAGE.0, PAGE.1);
    numbers.into_par_iter().map(write).collect()
}

fn run(device: &Device) -> Run<'_> {
    Run { device, progress: &Silent, seed: 0 }
}

fn in_order(mut outcomes: Vec<(usize, Outcome)>) -> Result<Vec<Record>> {
    outcomes.sort_by_key(|&(index, _)| index);
    let record = |(_, outcome)| match outcome {
        Outcome::Encoded(record) => Ok(record),
        Outcome::Failed(error) => Err(error),
        Outcome::Blank => Err(blank()),
    };
    outcomes.into_iter().map(record).collect()
}

fn blank() -> Error {
    Error::Invalid("a synthetic page was taken for blank".into())
}

/// A model fitted on the CPU to two pages by each hand, and those pages' records.
struct Enrolled {
    model: Model,
    records: Vec<Record>,
}

impl Enrolled {
    fn new(method: &str) -> Result<Self> {
        let pages = pages(0..2 * HANDS);
        match Model::fit_pages(&Method::named(method)?, &pages, &run(&Device::cpu())) {
            Ok(fitted) => Ok(Self { model: fitted.model, records: in_order(fitted.outcomes)? }),
            Err(FitError::NoWriting(_)) => Err(blank()),
            Err(FitError::Other(error)) => Err(error),
        }
    }

    fn encode(&self, device: &Device, pages: &Vec<GrayImage>) -> Result<Vec<Record>> {
        let mut outcomes = Vec::new();
        self.model.encode_pages(pages, &run(device), |index, outcome| {
            outcomes.push((index, outcome));
            Ok(())
        })?;
        in_order(outcomes)
    }

    /// The share of `records` whose likeliest hand is not their own.
    fn mistakes(&self, records: &[Record]) -> Result<f64> {
        let hands: Vec<_> = (0..HANDS).map(|hand| hand.to_string()).collect();
        let hands = || hands.iter().map(String::as_str).cycle();
        let writers: Vec<_> = (0..self.records.len()).zip(hands()).collect();
        let gallery: InMemory = self.records.iter().collect();
        let found =
            identify(&self.model, &Device::cpu(), &gallery, &writers, &queries(records), 1)?;
        let wrong = found.iter().zip(hands()).filter(|(found, hand)| found[0].writer != *hand);
        Ok(wrong.count() as f64 / records.len() as f64)
    }
}

fn queries(records: &[Record]) -> Vec<Query<'_>> {
    records.iter().map(|record| Query { record, own_row: None }).collect()
}

/// Grey pages to records: all of indexing but decoding and storage.
fn encoding(method: &str, size: Size) -> Result<Workload> {
    let count = size.pick(1, 8 * rayon::current_num_threads());
    Ok(Workload::new(
        format!("{count} x 2 MP, prepared and encoded"),
        (count, "pages"),
        (Enrolled::new(method)?, pages(2 * HANDS..2 * HANDS + count)),
        |device, (enrolled, pages)| enrolled.encode(device, pages),
        |(enrolled, _), records| enrolled.mistakes(records).unwrap_or(f64::INFINITY),
    ))
}

/// One query against a gallery that repeats the enrolled pages: scan, rescoring and re-ranking.
fn searching(size: Size) -> Result<Workload> {
    let enrolled = Enrolled::new("vlad")?;
    let query = enrolled.encode(&Device::cpu(), &pages(2 * HANDS..2 * HANDS + 1))?;
    let rows = size.pick(200, 10_000);
    Ok(Workload::new(
        format!("1 vlad query among {rows} pages"),
        (1, "queries"),
        (enrolled, query, rows),
        |device, (enrolled, query, rows)| {
            let gallery: InMemory = enrolled.records.iter().cycle().take(*rows).collect();
            search(&enrolled.model, device, &gallery, &queries(query), 10)
        },
        |_, hits| f64::from(hits[0][0].row % HANDS != 0),
    ))
}
