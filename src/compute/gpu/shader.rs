//! Shader sources, and the pipelines compiled from them on first use.

use std::collections::HashMap;
use std::sync::Mutex;

use super::Product;
use crate::compute::lock;

const COMMON: &str = include_str!("../../../shaders/include/common.wgsl");
/// What a shader may ask for, by a line of its own. `//!include product` also gives the device's [`Product`].
const INCLUDES: [(&str, &str); 3] = [
    ("//!include product", include_str!("../../../shaders/include/operand.wgsl")),
    ("//!include float_pairs", include_str!("../../../shaders/include/float_pairs.wgsl")),
    ("//!include candidates", include_str!("../../../shaders/include/candidates.wgsl")),
];

/// A file under `shaders/` with one entry point. Its parameters are the uniform at binding 0, and
/// its buffers follow from binding 1.
#[derive(Debug, Clone, Copy)]
pub struct Shader<'a> {
    pub name: &'static str,
    pub source: &'static str,
    /// The values of its `override` constants.
    pub constants: &'a [(&'static str, u32)],
}

/// The [`Shader`] in `shaders/NAME.wgsl`.
macro_rules! shader {
    ($name:literal) => {
        $crate::compute::gpu::shader::Shader {
            name: $name,
            source: include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/shaders/", $name, ".wgsl")),
            constants: &[],
        }
    };
}
pub(super) use shader;

impl Shader<'_> {
    /// This shader with its `override` constants set. Each set of values is compiled once.
    pub fn with<'a>(self, constants: &'a [(&'static str, u32)]) -> Shader<'a> {
        Shader { name: self.name, source: self.source, constants }
    }
}

/// A shader's source together with what it includes.
pub fn assemble(source: &str, product: Product) -> String {
    let product = source.contains("//!include product").then(|| product.source());
    let included = INCLUDES.iter().filter(|(line, _)| source.contains(line)).map(|(_, text)| *text);
    product.as_deref().into_iter().chain(included).chain([source, COMMON]).collect()
}

type Key = (&'static str, Vec<(&'static str, u32)>);

#[derive(Debug, Default)]
pub struct Pipelines(Mutex<HashMap<Key, wgpu::ComputePipeline>>);

impl Pipelines {
    pub fn get(
        &self,
        device: &wgpu::Device,
        product: Product,
        shader: Shader,
    ) -> wgpu::ComputePipeline {
        let key = (shader.name, shader.constants.to_vec());
        lock(&self.0).entry(key).or_insert_with(|| compile(device, product, shader)).clone()
    }
}

fn compile(device: &wgpu::Device, product: Product, shader: Shader) -> wgpu::ComputePipeline {
    let label = Some(shader.name);
    let source = wgpu::ShaderSource::Wgsl(assemble(shader.source, product).into());
    // The counter that wgpu would add to every loop keeps drivers from unrolling it.
    let checks = wgpu::ShaderRuntimeChecks {
        force_loop_bounding: false,
        ..wgpu::ShaderRuntimeChecks::checked()
    };
    #[expect(unsafe_code, reason = "wgpu's opt-in for shaders that are known to end")]
    // SAFETY: the sources are this crate's own, and each of their loops counts up to a bound.
    let module = unsafe {
        device.create_shader_module_trusted(wgpu::ShaderModuleDescriptor { label, source }, checks)
    };
    let constants: Vec<_> = shader.constants.iter().map(|&(name, v)| (name, v.into())).collect();
    device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label,
        layout: None,
        module: &module,
        entry_point: None,
        compilation_options: wgpu::PipelineCompilationOptions {
            constants: &constants,
            zero_initialize_workgroup_memory: true,
        },
        cache: None,
    })
}
