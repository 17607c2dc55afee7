//! Criterion benches of the library's calls, on the workloads of `scribal bench`.
//!
//! `SCRIBAL_DEVICE` names the device, as `--device` would.

use criterion::{Criterion, criterion_group, criterion_main};
use scribal::bench::cases;
use scribal::compute::{Device, Size};

fn library(criterion: &mut Criterion) {
    let Ok(choice) = std::env::var("SCRIBAL_DEVICE").as_deref().unwrap_or("auto").parse();
    let device = Device::open_strictly(&choice).expect("the device opens");
    for case in cases() {
        let mut group = criterion.benchmark_group(&case.name);
        group.sample_size(10);
        for size in [Size::Small, Size::Large] {
            // Made on first use, so that a case that is filtered out costs nothing.
            let workload = std::cell::LazyCell::new(|| {
                let workload = case.workload(size).expect("the input can be made");
                assert!(workload.error(&device).expect("it runs") <= case.tolerance);
                workload
            });
            group.bench_function(size.pick("small", "large"), |bencher| {
                let workload = &*workload;
                bencher.iter(|| workload.run(&device).expect("it runs"));
            });
        }
    }
}

criterion_group!(benches, library);
criterion_main!(benches);
