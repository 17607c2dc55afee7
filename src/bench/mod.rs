//! The rate of every kernel and method on one device, on synthetic data.
//!
//! Each result is checked before it is timed, and that run also warms the device up.

mod cases;
mod machine;
mod table;

use std::time::{Duration, Instant};

pub use cases::{Case, cases};
pub use machine::Machine;
use serde::Serialize;
pub use table::{Style, Table};

use crate::compute::{Device, Peaks, Size, Workload};
use crate::{Error, Result};

const LEAST_RUNS: usize = 3;

/// The cases with these names, or all if there are none.
pub fn select(names: &[String]) -> Result<Vec<Case>> {
    let mut cases = cases();
    let known: Vec<_> = cases.iter().map(|case| case.name.as_str()).collect();
    if let Some(name) = names.iter().find(|name| !known.contains(&name.as_str())) {
        let known = known.join(", ");
        return Err(Error::Invalid(format!("there is no benchmark {name:?}: choose from {known}")));
    }
    cases.retain(|case| names.is_empty() || names.contains(&case.name));
    Ok(cases)
}

/// The times of a job's runs.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Times {
    /// The median time of a run, transfers included.
    pub seconds: f64,
    /// The range of the middle half of the runs' times, as a share of the median.
    pub spread: f64,
    /// The number of timed runs.
    pub runs: usize,
    /// The median time that the shaders took by the GPU's own clock, where it offers one.
    pub device_seconds: Option<f64>,
}

/// Repeats `run`, which works on `device`, for `duration` and three times at least.
pub fn time(device: &Device, duration: Duration, run: impl Fn() -> Result<()>) -> Result<Times> {
    let (mut times, mut device_times) = (Vec::new(), Vec::new());
    let begun = Instant::now();
    while times.len() < LEAST_RUNS || begun.elapsed() < duration {
        let (before, start) = (device.timings().shader_seconds(), Instant::now());
        run()?;
        times.push(start.elapsed().as_secs_f64());
        device_times.push(device.timings().shader_seconds() - before);
    }
    let [lower, seconds, upper] = quartiles(&mut times);
    let device_seconds = Some(quartiles(&mut device_times)[1]).filter(|&time| time > 0.0);
    Ok(Times { seconds, spread: (upper - lower) / seconds, runs: times.len(), device_seconds })
}

/// One kernel or method at one size.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Row {
    /// The kernel or method.
    pub name: String,
    /// Small or large.
    pub size: Size,
    /// The job's dimensions, in words.
    pub shape: String,
    /// `unit`s at the median time, transfers included.
    pub rate: f64,
    /// What the rate counts, such as `pages/s`.
    pub unit: String,
    /// How long it took.
    #[serde(flatten)]
    pub times: Times,
    /// How near the job comes to the limit that binds it, by the device's time where that is known.
    pub share_of_peak: Option<f64>,
    /// That limit: `multiply-adds` or `memory`.
    pub peak: Option<&'static str>,
    /// Its error against the formula; for a method, the share of pages given to the wrong hand.
    pub error: f64,
}

/// Checks one case, then [times](time) it. A wrong result is an error, and gets no rate.
pub fn measure(
    device: &Device,
    peaks: Peaks,
    case: &Case,
    size: Size,
    duration: Duration,
) -> Result<Row> {
    let workload = case.workload(size)?;
    let error = workload.error(device)?;
    if error.is_nan() || error > case.tolerance {
        let (name, device) = (&case.name, device.name());
        return Err(Error::Device(format!("{name} is wrong on {device}: its error is {error}")));
    }
    let times = time(device, duration, || workload.run(device))?;
    let bound = least_seconds(&workload, peaks);
    Ok(Row {
        name: case.name.clone(),
        size,
        rate: workload.amount / times.seconds,
        unit: format!("{}/s", workload.unit),
        shape: workload.shape,
        times,
        share_of_peak: bound
            .map(|(least, _)| least / times.device_seconds.unwrap_or(times.seconds)),
        peak: bound.map(|(_, peak)| peak),
        error,
    })
}

fn quartiles(values: &mut [f64]) -> [f64; 3] {
    values.sort_by(f64::total_cmp);
    [1, 2, 3].map(|quarter| values[values.len() * quarter / 4])
}

/// The time that a job would take at the peak that binds it, and the name of that peak.
fn least_seconds(workload: &Workload, peaks: Peaks) -> Option<(f64, &'static str)> {
    let multiplying = (workload.multiply_adds / peaks.multiply_adds, "multiply-adds");
    let reading = (workload.bytes / peaks.bytes, "memory");
    Some(if multiplying.0 > reading.0 { multiplying } else { reading })
        .filter(|bound| bound.0 > 0.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    const PEAKS: Peaks = Peaks { multiply_adds: 100.0, bytes: 10.0 };

    fn job(error: f64) -> Workload {
        Workload::new("one".into(), (7, "things"), error, |_, &error| Ok(error), |_, &error| error)
    }

    #[test]
    fn a_wrong_result_gets_no_rate() {
        let measured = |error| {
            let case = Case::new("job", 0.5, move |_| Ok(job(error)));
            measure(&Device::cpu(), PEAKS, &case, Size::Small, Duration::ZERO)
        };
        assert_eq!(measured(0.5).map(|row| (row.times.runs, row.unit)), Ok((3, "things/s".into())));
        assert!(measured(0.6).is_err() && measured(f64::NAN).is_err());
    }

    #[test]
    fn the_slower_peak_binds() {
        assert_eq!(least_seconds(&job(0.0).costing(300, 20), PEAKS), Some((3.0, "multiply-adds")));
        assert_eq!(least_seconds(&job(0.0).costing(300, 40), PEAKS), Some((4.0, "memory")));
        assert_eq!(least_seconds(&job(0.0), PEAKS), None);
    }

    #[test]
    fn quartiles_of_three_are_all_three() {
        assert_eq!(quartiles(&mut [3.0, 1.0, 2.0]), [1.0, 2.0, 3.0]);
    }
}
