//! Holds every kernel to its formula.

use serde::Serialize;

use super::{Device, kernels};
use crate::Result;

/// How one kernel fared on one device.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Check {
    /// The kernel's name.
    pub kernel: &'static str,
    /// The device's name.
    pub device: String,
    /// The largest error against the formula.
    pub error: f64,
    /// The largest error that passes.
    pub tolerance: f64,
    /// Whether the error is within the tolerance.
    pub passed: bool,
}

/// Runs every kernel on `device` at awkward sizes and compares it with its formula.
///
/// A GPU runs each case twice, the second time under limits so low that it must cut and fold its
/// work as it would a huge job's. If it fails, that is an error: the CPU does not take over.
pub fn check(device: &Device) -> Result<Vec<Check>> {
    let device = &device.without_recovery();
    kernels()
        .map(|kernel| {
            let mut error = (kernel.check)(device)?;
            if let Some(gpu) = device.gpu() {
                error = error.max(gpu.cramped(|| (kernel.check)(device))?);
            }
            Ok(Check {
                kernel: kernel.name,
                device: device.name().to_owned(),
                error,
                tolerance: kernel.tolerance,
                passed: error <= kernel.tolerance,
            })
        })
        .collect()
}

/// The largest difference between two sequences; infinite if their lengths differ or one holds NaN.
pub(super) fn largest_difference<'a, A, B>(
    found: impl IntoIterator<Item = &'a A>,
    expected: impl IntoIterator<Item = &'a B>,
) -> f64
where
    A: Into<f64> + Copy + 'a,
    B: Into<f64> + Copy + 'a,
{
    let (mut found, mut expected) = (found.into_iter(), expected.into_iter());
    let mut largest = 0.0_f64;
    loop {
        match (found.next().map(|&a| a.into()), expected.next().map(|&b| b.into())) {
            (None, None) => return largest,
            (Some(a), Some(b)) if !(a - b).is_nan() => largest = largest.max((a - b).abs()),
            _ => return f64::INFINITY,
        }
    }
}

/// The largest of the errors that `error` finds in `cases`.
pub(super) fn worst<C>(
    cases: impl IntoIterator<Item = C>,
    mut error: impl FnMut(C) -> Result<f64>,
) -> Result<f64> {
    cases.into_iter().try_fold(0.0_f64, |worst, case| Ok(worst.max(error(case)?)))
}

#[cfg(test)]
mod tests {
    use fearless_simd::Level;

    use super::*;

    #[test]
    fn every_kernel_passes_with_every_instruction_set() {
        let mut levels = vec![Level::new(), Level::baseline()];
        #[cfg(target_arch = "x86_64")]
        levels.extend(Level::new().as_avx2().map(Level::Avx2));
        for level in levels {
            let mut device = Device::cpu();
            device.cpu.level = level;
            for result in check(&device).unwrap() {
                assert!(result.passed, "{level:?}: {result:?}");
            }
        }
    }

    #[test]
    fn a_short_or_undefined_result_is_infinitely_wrong() {
        assert_eq!(largest_difference(&[1, 5], &[2.0, 2.0]), 3.0);
        assert_eq!(largest_difference(&[1], &[1, 2]), f64::INFINITY);
        assert_eq!(largest_difference(&[f32::NAN], &[1]), f64::INFINITY);
    }
}
