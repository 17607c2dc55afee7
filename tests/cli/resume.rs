//! Runs that are stopped or killed, and carried on.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use scribal::Error;
use scribal::compute::Device;
use scribal::gallery::{Editor, IndexOptions, Recipe};
use scribal::method::{Model, Run};
use scribal::progress::Progress;

use crate::support::Lab;

/// Asks the work to stop after a few pages of the encoding.
#[derive(Default)]
struct Impatient {
    encoding: AtomicBool,
    times_asked: AtomicUsize,
}

impl Progress for Impatient {
    fn begin(&self, stage: &str, _: usize) {
        self.encoding.store(stage == "encoding", Relaxed);
    }

    fn should_stop(&self) -> bool {
        self.encoding.load(Relaxed) && self.times_asked.fetch_add(1, Relaxed) > 10
    }
}

/// A lab with 60 scans, a `model`, and their gallery `whole` from an unbroken run.
fn lab_with_many_scans() -> Lab {
    let lab = Lab::with_gallery();
    lab.write("model", lab.read("gallery/generation-1/model.safetensors"));
    for (path, bytes) in lab.files("scans") {
        for copy in 1..5 {
            lab.write(format!("scans/{copy}-{}", path.file_name().unwrap().display()), &bytes);
        }
    }
    lab.ok("index whole scans --model model");
    lab
}

#[test]
fn a_stopped_index_and_a_stopped_rebuild_carry_on() {
    let lab = lab_with_many_scans();
    let ranking = lab.ranking("whole", "scans/h1_1.png");
    let given = || Some(Recipe::Given(Model::load(&lab.path("model")).unwrap()));
    let stop = |work: &(dyn Fn(&mut Editor, &Run) -> Option<Error> + Sync)| {
        let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
        let run = Run { device: &Device::cpu(), progress: &Impatient::default(), seed: 0 };
        let stopped =
            one_thread.install(|| work(&mut Editor::create(lab.path("broken")).unwrap(), &run));
        assert_eq!(stopped, Some(Error::Interrupted));
    };

    stop(&|editor, run| {
        editor
            .index(
                &[lab.path("scans")],
                &IndexOptions { recipe: given(), ..Default::default() },
                run,
            )
            .err()
    });
    let done = lab.counts("broken")[0];
    assert!((1..60).contains(&done), "{done}");
    lab.ok("search broken scans/h1_1.png").says("has not finished");
    lab.run("merge merged broken").exits(1).says("broken: is unfinished");
    // What a kill in the middle of a commit leaves.
    for file in ["broken/generation-1/vectors.bin", "broken/generation-1/codes.bin"] {
        lab.write(file, [lab.read(file), vec![7; 999]].concat());
    }
    lab.ok("index broken scans --model model")
        .says(&format!("{} stored, {done} unchanged", 60 - done));
    assert_eq!(lab.ranking("broken", "scans/h1_1.png"), ranking);

    stop(&|editor, run| editor.rebuild(None, run).err());
    assert_eq!(lab.ranking("broken", "scans/h1_1.png"), ranking);
    lab.ok("rebuild broken").says("carrying on").says(" unchanged");
    assert_eq!(lab.ranking("broken", "scans/h1_1.png"), ranking);
}

#[cfg(unix)]
#[test]
fn a_signal_stops_a_run_and_a_kill_loses_nothing() {
    use std::process::{Command, Stdio};

    use crate::support::Ran;

    let lab = lab_with_many_scans();
    for signal in ["INT", "TERM", "KILL"] {
        let arguments = format!("index {signal} scans --model model --threads 1");
        let mut child =
            lab.command(&arguments).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        while !lab.path(format!("{signal}/generation-1")).exists()
            && child.try_wait().unwrap().is_none()
        {
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
        Command::new("sh")
            .args(["-c", &format!("kill -s {signal} {0} {0}", child.id())])
            .status()
            .unwrap();
        let ran = Ran::from(child.wait_with_output().unwrap());
        // The run may have won the race, but it must not have died of a signal that it can catch.
        if signal != "KILL" && ran.code != Some(0) {
            ran.exits(1).says("the same command carries on");
        }
        lab.ok(&format!("status {signal} --verify"));
        lab.ok(&arguments);
        assert_eq!(lab.ranking(signal, "scans/h1_1.png"), lab.ranking("whole", "scans/h1_1.png"));
    }
}
