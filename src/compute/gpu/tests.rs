//! Tests of the shaders, of what passes between host and device, and of recovery from faults.

use std::fs;
use std::path::Path;

use naga::back::pipeline_constants::process_overrides;
use naga::back::spv;
use naga::valid::{Capabilities, ValidationFlags, Validator};

use super::{Fault, Gpu, Product, Traffic, shader};
use crate::compute::samples::{self, Page};
use crate::compute::{Device, DeviceChoice, Pooling, Vocabulary, check, lock};

/// What goes wrong while a job is in flight.
#[derive(Debug, Default)]
pub enum Sabotage {
    #[default]
    None,
    /// Memory runs out while the budget is above this.
    MemoryAbove(usize),
    /// The device is lost after this many more jobs.
    LossAfter(u32),
}

pub fn sabotage(gpu: &Gpu) -> Result<(), Fault> {
    match &mut *lock(&gpu.sabotage) {
        Sabotage::MemoryAbove(budget) if gpu.budget() > *budget => return Err(Fault::OutOfMemory),
        Sabotage::LossAfter(0) => gpu.device.destroy(),
        Sabotage::LossAfter(jobs) => *jobs -= 1,
        _ => {}
    }
    Ok(())
}

/// The best adapter, software or not. Without one the test is skipped, unless one is required.
pub fn adapter() -> Option<Device> {
    let opened = Device::open(&DeviceChoice::Adapter("0".into()));
    if let Err(cause) = &opened {
        assert!(std::env::var_os("SCRIBAL_REQUIRE_ADAPTER").is_none(), "{cause}");
        // The test harness would swallow `eprintln!`.
        let message = format!("skipped a shader test: {cause}\n");
        std::io::Write::write_all(&mut std::io::stderr(), message.as_bytes()).unwrap();
    }
    opened.ok()
}

fn parse(source: &str, product: Product) -> (naga::Module, naga::valid::ModuleInfo) {
    let source = &shader::assemble(source, product);
    let capabilities =
        if product == Product::Packed { Capabilities::default() } else { Capabilities::all() };
    let module = naga::front::wgsl::parse_str(source);
    let module = module.unwrap_or_else(|error| panic!("{}", error.emit_to_string(source)));
    let info = Validator::new(ValidationFlags::all(), capabilities).validate(&module);
    (module, info.unwrap_or_else(|error| panic!("{}", error.emit_to_string(source))))
}

#[test]
fn every_shader_is_valid_and_fits_its_workgroup_memory() {
    let files = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("shaders")).unwrap();
    let paths: Vec<_> = files.map(|file| file.unwrap().path()).filter(|p| p.is_file()).collect();
    assert!(paths.len() >= 7);
    let products =
        [Product::Packed, Product::Cooperative { side: 8 }, Product::Cooperative { side: 16 }];
    for (path, product) in paths.iter().flat_map(|path| products.map(|product| (path, product))) {
        let (module, _) = parse(&fs::read_to_string(path).unwrap(), product);
        let variables = module.global_variables.iter().map(|(_, variable)| variable);
        let shared = variables.filter(|variable| variable.space == naga::AddressSpace::WorkGroup);
        let bytes: u32 = shared.map(|v| module.types[v.ty].inner.size(module.to_ctx())).sum();
        let limit = product.limits().max_compute_workgroup_storage_size;
        assert!(bytes <= limit, "{}: {bytes} bytes", path.display());
    }
}

#[test]
fn products_use_the_packed_dot_instruction_where_a_card_has_it() {
    let (module, info) = parse(shader::shader!("dots").source, Product::Packed);
    let (module, info) = process_overrides(&module, &info, None, &Default::default()).unwrap();
    let words = spv::write_vec(&module, &info, &spv::Options::default(), None).unwrap();
    // The first word of an `OpSDot` on packed operands: its length and its opcode.
    assert!(words.contains(&(6 << 16 | 4450)));
}

#[test]
fn every_kernel_passes_on_an_adapter() {
    let Some(device) = adapter() else { return };
    for result in check(&device).unwrap() {
        assert!(result.passed, "{result:?}");
    }
}

/// What passes between host and device during `work`.
fn traffic_of(device: &Device, work: impl FnOnce()) -> Traffic {
    let before = device.traffic();
    work();
    let after = device.traffic();
    Traffic {
        submissions: after.submissions - before.submissions,
        waits: after.waits - before.waits,
        uploaded: after.uploaded - before.uploaded,
        downloaded: after.downloaded - before.downloaded,
    }
}

#[test]
fn a_batch_of_pages_goes_up_once_and_only_its_sums_return() {
    let Some(device) = adapter() else { return };
    let pages: Vec<_> =
        (0..6).map(|seed| Page::new(samples::scribbles(seed, 300, 200), 500)).collect();
    let vocabularies = [2, 4].map(|block| Vocabulary::sample(block, Some(64), &[128]));
    let batch = || {
        device.aggregate(&samples::patches(&pages), &vocabularies, Pooling::Residuals).unwrap();
    };
    let (first, second) = (traffic_of(&device, batch), traffic_of(&device, batch));
    assert_eq!((second.submissions, second.waits), (1, 1));
    assert_eq!(second.downloaded, 6 * 2 * 128 * (64 + 1) * 4);
    assert!(second.uploaded <= 6 * (300 * 200 + 500 * 20), "{second:?}");
    assert!(first.uploaded - second.uploaded >= 2 * 2 * 128 * 64, "the vocabularies must stay");
}

#[test]
fn resident_rows_go_up_once_and_are_forgotten_when_released() {
    let Some(device) = adapter() else { return };
    let (query, mut rows) = (samples::matrix(1, 1, 256), samples::matrix::<i8>(2, 1000, 64));
    let scan = |device: &Device, rows: &ndarray::Array2<i8>| {
        device.scan(query.view(), rows.view(), &[], 3).unwrap()
    };
    let resident = device.keep_resident(rows.view());
    let [first, second] = [(); 2].map(|()| traffic_of(&device, || drop(scan(&device, &rows))));
    assert_eq!(first.uploaded - second.uploaded, 64_000);
    assert_eq!(second.downloaded, 3 * 8);
    drop(resident);
    rows.mapv_inplace(|value| !value);
    assert_eq!(scan(&device, &rows), scan(&Device::cpu(), &rows));
}

#[test]
fn rows_in_ascending_order_cannot_overflow_the_scan() {
    let Some(device) = adapter() else { return };
    let rows = ndarray::Array2::from_shape_fn((4000, 1), |(row, _)| (row / 32) as i8);
    let queries = ndarray::Array2::from(vec![[1, 4, 16, 64]; 20]);
    let gpu = device.gpu().unwrap();
    gpu.budget.store(64 << 10, super::Relaxed);
    let scan = |device: &Device| device.scan(queries.view(), rows.view(), &[3970], 40).unwrap();
    assert_eq!(scan(&device.without_recovery()), scan(&Device::cpu()));
}

/// Runs a job of five pieces under `sabotage`, holds it to the CPU's result, and gives the notes.
fn survive(device: &Device, sabotage: Sabotage) -> Vec<String> {
    let (rows, centroids) = (samples::matrix(1, 5000, 16), samples::matrix(2, 9, 16));
    let gpu = device.gpu().unwrap();
    let in_pieces = matches!(sabotage, Sabotage::LossAfter(_));
    *lock(&gpu.sabotage) = sabotage;
    let nearest = |device: &Device| device.nearest(rows.view(), centroids.view()).unwrap();
    let found = if in_pieces { gpu.cramped(|| nearest(device)) } else { nearest(device) };
    assert_eq!(found, nearest(&Device::cpu()));
    assert_eq!(nearest(device), found);
    device.take_notes()
}

#[test]
fn a_device_short_of_memory_goes_on_in_smaller_batches() {
    let Some(device) = adapter() else { return };
    let notes = survive(&device, Sabotage::MemoryAbove(16 << 20));
    assert!(notes.len() == 2 && notes[1].contains("batches of 16 MiB"), "{notes:?}");
    assert_ne!(device.name(), "cpu");
}

#[test]
fn the_cpu_takes_over_from_a_device_that_is_lost_or_has_no_memory() {
    for sabotage in [Sabotage::LossAfter(2), Sabotage::MemoryAbove(0)] {
        let Some(device) = adapter() else { return };
        let notes = survive(&device, sabotage);
        assert_eq!(notes.iter().filter(|note| note.contains("going on with the CPU")).count(), 1);
        assert_eq!(device.name(), "cpu");
    }
}

#[test]
fn a_check_never_passes_by_falling_back_on_the_cpu() {
    let Some(device) = adapter() else { return };
    *lock(&device.gpu().unwrap().sabotage) = Sabotage::LossAfter(0);
    assert!(check(&device).is_err());
}

#[test]
#[ignore = "long: it moves more than a binding holds"]
fn work_past_one_binding_and_one_dispatch_dimension() {
    let Some(device) = adapter().map(|device| device.without_recovery()) else { return };
    // 140 MB in all, and 65,536 workgroups in each full piece.
    let (rows, few) = (samples::matrix(1, 8_750_000, 16), samples::matrix(2, 3, 16));
    let run = |device: &Device| {
        let nearest = device.nearest(rows.view(), few.view()).unwrap();
        (nearest, device.scan(samples::matrix(3, 3, 64).view(), rows.view(), &[], 200_000).unwrap())
    };
    assert!(run(&device) == run(&Device::cpu()));

    let page = [Page::new(samples::scribbles(3, 12_000, 12_000), 2000)];
    let (page, vocabulary) = (page[0].patches(), [Vocabulary::sample(2, Some(64), &[128])]);
    let pooled = device.aggregate(&[page], &vocabulary, Pooling::Residuals).unwrap();
    let error = crate::compute::aggregate::error(
        &device,
        page,
        &vocabulary,
        Pooling::Residuals,
        &pooled[0],
    );
    assert_eq!(error, Ok(0.0));
    let describe = |device: &Device| device.describe(&[page], vocabulary[0].descriptor()).unwrap();
    assert!(check::largest_difference(&describe(&device), &describe(&Device::cpu())) <= 1.0);
}
