//! Where a run's time goes.

use std::fmt;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use serde::Serialize;

use super::lock;

/// Starts the name of a stage that ran on a GPU.
const SHADER: &str = "shader ";

/// The time spent in each stage, summed over threads. Recording takes a lock: do it by the page.
#[derive(Debug)]
pub struct Timings {
    start: Instant,
    stages: Mutex<Vec<Stage>>,
}

impl Default for Timings {
    fn default() -> Self {
        Self { start: Instant::now(), stages: Mutex::default() }
    }
}

/// The total of one stage.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Stage {
    /// Its name, such as `decode`.
    pub stage: String,
    /// Its time, summed over threads.
    pub seconds: f64,
    /// How often it was recorded.
    pub calls: u64,
}

impl Timings {
    /// Does `work` and adds its time to `stage`.
    pub fn time<T>(&self, stage: &str, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = work();
        self.add(stage, start.elapsed());
        result
    }

    /// Adds `time` to `stage`.
    pub fn add(&self, stage: &str, time: Duration) {
        let mut stages = lock(&self.stages);
        let seconds = time.as_secs_f64();
        match stages.iter_mut().find(|known| known.stage == stage) {
            Some(known) => {
                known.seconds += seconds;
                known.calls += 1;
            }
            None => stages.push(Stage { stage: stage.to_owned(), seconds, calls: 1 }),
        }
    }

    /// Adds time that a GPU's own clock measured.
    pub(super) fn add_shader(&self, shader: &str, time: Duration) {
        self.add(&format!("{SHADER}{shader}"), time);
    }

    /// The total of one stage, if it has been recorded.
    pub fn seconds(&self, stage: &str) -> Option<f64> {
        lock(&self.stages).iter().find(|known| known.stage == stage).map(|known| known.seconds)
    }

    /// The time that the GPU has spent in shaders, by its own clock.
    pub fn shader_seconds(&self) -> f64 {
        let stages = lock(&self.stages);
        stages
            .iter()
            .filter(|known| known.stage.starts_with(SHADER))
            .map(|known| known.seconds)
            .sum()
    }

    /// The totals so far, in the order in which the stages first ended.
    pub fn stages(&self) -> Vec<Stage> {
        lock(&self.stages).clone()
    }
}

impl fmt::Display for Timings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:<24}{:>10}{:>10}", "stage", "seconds", "calls")?;
        for Stage { stage, seconds, calls } in self.stages() {
            write!(f, "\n{stage:<24}{seconds:>10.3}{calls:>10}")?;
        }
        let elapsed = self.start.elapsed().as_secs_f64();
        write!(f, "\n{:<24}{elapsed:>10.3}", "elapsed")?;
        let busy = self.shader_seconds() / elapsed;
        if busy > 0.0 {
            let limit = if busy > 0.5 { "GPU" } else { "CPU" };
            write!(
                f,
                "\nthe GPU was busy {:.0}% of the time: the {limit} is the limit",
                100.0 * busy
            )?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stages_add_up_and_the_busier_side_is_named() {
        let mut timings = Timings::default();
        timings.start -= Duration::from_secs(10);
        timings.add("decode", Duration::from_secs(1));
        timings.add("decode", Duration::from_secs(2));
        assert_eq!(timings.stages(), [Stage { stage: "decode".into(), seconds: 3.0, calls: 2 }]);
        assert!(!timings.to_string().contains("limit"));
        timings.add_shader("scan", Duration::from_secs(1));
        assert!(timings.to_string().ends_with("the CPU is the limit"));
        timings.add_shader("scan", Duration::from_secs(8));
        assert!(timings.to_string().ends_with("the GPU is the limit"));
    }
}
