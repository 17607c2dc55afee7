//! A GPU's peaks, with its data already on it.

use std::time::{Duration, Instant};

use super::job::Job;
use super::shader::shader;
use super::{Fault, Gpu};
use crate::compute::Peaks;
use crate::compute::peaks::{MEMORY_BYTES, best_rate};

/// A job this long hides the cost of submitting it.
const LONG_ENOUGH: Duration = Duration::from_millis(30);
const WORKGROUPS: usize = 1024;
const THREADS: usize = 256;

pub fn measure(gpu: &Gpu) -> Result<Peaks, Fault> {
    let multiply_adds = rate(gpu, |job, rounds| {
        let sums = job.zeros::<i32>(WORKGROUPS * THREADS);
        let params = [WORKGROUPS as u32, rounds as u32];
        job.dispatch(shader!("peak_multiply_adds"), &params, &[&sums], WORKGROUPS);
        (WORKGROUPS * THREADS * 16 * 4) as f64 * rounds as f64
    })?;
    let bytes_each = WORKGROUPS * THREADS * 16 * 16;
    let mut buffers = Vec::new();
    let bytes = rate(gpu, |job, rounds| {
        buffers.resize_with(MEMORY_BYTES / bytes_each, || job.zeros::<u8>(bytes_each));
        let sums = job.zeros::<u32>(WORKGROUPS * THREADS);
        for values in buffers.iter().cycle().take(rounds) {
            job.dispatch(
                shader!("peak_memory"),
                &(WORKGROUPS as u32),
                &[values, &sums],
                WORKGROUPS,
            );
        }
        bytes_each as f64 * rounds as f64
    })?;
    Ok(Peaks { multiply_adds, bytes })
}

/// The rate of a job that does its work in `rounds`, with enough of them to be worth timing.
fn rate(gpu: &Gpu, mut record: impl FnMut(&mut Job, usize) -> f64) -> Result<f64, Fault> {
    let mut run = |rounds: usize| {
        let mut amount = 0.0;
        gpu.collect::<_, u32>([rounds], |job, &rounds| amount = record(job, rounds))?;
        Ok(amount)
    };
    let mut rounds = 4;
    run(rounds)?;
    while rounds < 1 << 15 {
        let start = Instant::now();
        run(rounds)?;
        if start.elapsed() >= LONG_ENOUGH {
            break;
        }
        rounds *= 2;
    }
    best_rate(|| run(rounds))
}
