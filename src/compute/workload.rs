//! Jobs to time, shared by `scribal bench` and the criterion benches.

use std::hint::black_box;
use std::rc::Rc;

use super::Device;
use crate::Result;

/// How large a job is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Size {
    /// About what one query needs.
    Small,
    /// About one batch of an indexing run.
    Large,
}

impl Size {
    /// `small` or `large`, as this size is.
    pub fn pick<T>(self, small: T, large: T) -> T {
        match self {
            Self::Small => small,
            Self::Large => large,
        }
    }
}

type Job<T> = Box<dyn Fn(&Device) -> Result<T>>;

/// One job with its input made beforehand.
pub struct Workload {
    /// Its dimensions, in words.
    pub shape: String,
    /// How many `unit`s one run handles.
    pub amount: f64,
    /// What its rate counts, such as `points`.
    pub unit: &'static str,
    /// The 8-bit multiply-adds that one run needs, or 0 if it is no such product.
    pub multiply_adds: f64,
    /// The bytes that one run must read.
    pub bytes: f64,
    run: Job<()>,
    error: Job<f64>,
}

impl Workload {
    /// A job that calls `run` on `input`. `error` holds a result, or a sample of it, to the formula.
    pub fn new<I: 'static, T: 'static>(
        shape: String,
        (amount, unit): (usize, &'static str),
        input: I,
        run: fn(&Device, &I) -> Result<T>,
        error: fn(&I, &T) -> f64,
    ) -> Self {
        let input = Rc::new(input);
        let checked = Rc::clone(&input);
        Self {
            shape,
            amount: amount as f64,
            unit,
            multiply_adds: 0.0,
            bytes: 0.0,
            run: Box::new(move |device| run(device, &input).map(|result| drop(black_box(result)))),
            error: Box::new(move |device| Ok(error(&checked, &run(device, &checked)?))),
        }
    }

    /// States what one run must do at least, from which `bench` works out its share of the peak.
    pub fn costing(self, multiply_adds: usize, bytes: usize) -> Self {
        Self { multiply_adds: multiply_adds as f64, bytes: bytes as f64, ..self }
    }

    /// Runs the job once.
    pub fn run(&self, device: &Device) -> Result<()> {
        (self.run)(device)
    }

    /// Runs the job once and returns its error.
    pub fn error(&self, device: &Device) -> Result<f64> {
        (self.error)(device)
    }
}
