//! `bench`, `check` and `devices`.

use crate::support::{Lab, Ran, has_llvmpipe};

#[test]
fn bench_gives_a_rate_for_each_job_that_is_named() {
    let command = "bench nearest vlad --size small --milliseconds 0 --device cpu --json";
    let lines = Lab::new().ok(command).lines();
    let names: Vec<_> = lines.iter().map(|line| (&line["name"], &line["unit"])).collect();
    assert_eq!(
        serde_json::json!(names),
        serde_json::json!([["nearest", "rows/s"], ["vlad", "pages/s"]])
    );
    for line in &lines {
        assert_eq!(line["device"], "cpu");
        assert!(line["rate"].as_f64().unwrap() > 0.0 && line["device_seconds"].is_null());
    }
    assert!(lines[0]["share_of_peak"].as_f64().unwrap() > 0.0);
}

#[test]
fn bench_on_a_software_adapter_says_that_it_is_no_gpu() {
    if has_llvmpipe() {
        let command = "bench nearest --size small --milliseconds 0 --device llvmpipe --markdown";
        let report = Lab::new().ok(command).stdout;
        assert!(
            report.contains("say nothing of a GPU") && report.contains("\n| nearest |"),
            "{report}"
        );
    }
}

#[test]
fn bench_lists_the_names_when_given_a_wrong_one() {
    Lab::new().run("bench nearst").exits(1).says("choose from gradient_patches, project, nearest");
}

#[test]
fn check_passes_every_kernel_on_the_cpu() {
    let lines = Lab::new().ok("check --device cpu --json").lines();
    assert_eq!(lines.len(), scribal::compute::kernels().count());
    assert!(lines.iter().all(|line| line["passed"] == true && line["device"] == "cpu"));
}

#[test]
fn a_device_that_is_not_there_is_an_error_and_auto_takes_the_cpu() {
    let lab = Lab::new();
    lab.run("check --device voodoo").exits(1).says("no adapter matches \"voodoo\"");
    // A Slurm job that was given no card has none, whatever the node holds.
    let without_a_card = |arguments| {
        let mut command = lab.command(arguments);
        for name in ["CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "ZE_AFFINITY_MASK"] {
            command.env_remove(name);
        }
        Ran::from(command.env("SLURM_JOB_ID", "1").output().unwrap())
    };
    without_a_card("check --device gpu").exits(1).says("GPU");
    without_a_card("bench dots --size small --milliseconds 0").exits(0).says("device: cpu");
}

#[test]
fn narrower_vector_instructions_prepare_a_page_alike() {
    let lab = Lab::new();
    lab.page("page.png", 1, 1);
    for method in ["vlad", "bdct", "clbp"] {
        let seen = ["", "avx2", "baseline"].map(|instructions| {
            let mut command =
                lab.command(&format!("inspect page.png --out seen.png --method {method}"));
            assert!(command.env("SCRIBAL_SIMD", instructions).output().unwrap().status.success());
            lab.read("seen.png")
        });
        assert!(seen[0] == seen[1] && seen[0] == seen[2], "{method}");
    }
    let mut bench = lab.command("bench dots --size small --milliseconds 0 --device cpu --json");
    let line = Ran::from(bench.env("SCRIBAL_SIMD", "baseline").output().unwrap()).line();
    assert!(!line["instructions"].as_str().unwrap().contains("AVX"), "{line}");
}
