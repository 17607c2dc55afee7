//! The two forms of the 8-bit product that shaders include, and what each needs of an adapter.

use std::fmt;

use wgpu::{CooperativeScalarType, Features};

/// Asks for the cooperative form, which stays off until it has passed on a card.
const OPT_IN: &str = "SCRIBAL_COOPERATIVE";

/// How a device multiplies matrices of bytes. Both forms give the same results.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Product {
    /// `dot4I8Packed`: one instruction where the driver has it, and shifts elsewhere.
    #[default]
    Packed,
    /// Square f16 matrices with this side, each multiplied by a subgroup.
    Cooperative { side: u32 },
}

impl Product {
    pub fn choose(adapter: &wgpu::Adapter) -> Self {
        let info = adapter.get_info();
        let offered = |side: u32| {
            let product = Self::Cooperative { side };
            let fits = |matrix: &wgpu::CooperativeMatrixProperties| {
                [matrix.m_size, matrix.n_size, matrix.k_size] == [side; 3]
                    && matrix.ab_type == CooperativeScalarType::F16
                    && matrix.cr_type == CooperativeScalarType::F32
            };
            adapter.features().contains(product.features())
                && product.limits().check_limits(&adapter.limits())
                && [info.subgroup_min_size, info.subgroup_max_size] == [subgroup_size(side); 2]
                && adapter.cooperative_matrix_properties().iter().any(fits)
        };
        let wanted = std::env::var_os(OPT_IN).is_some_and(|value| value == "1");
        let side = [16, 8].into_iter().find(|&side| wanted && offered(side));
        side.map_or(Self::Packed, |side| Self::Cooperative { side })
    }

    pub fn features(self) -> Features {
        match self {
            Self::Packed => Features::empty(),
            Self::Cooperative { .. } => {
                Features::SHADER_F16 | Features::EXPERIMENTAL_COOPERATIVE_MATRIX
            }
        }
    }

    pub fn limits(self) -> wgpu::Limits {
        match self {
            Self::Packed => wgpu::Limits::default(),
            Self::Cooperative { .. } => {
                wgpu::Limits { max_compute_workgroup_storage_size: 32 << 10, ..Default::default() }
            }
        }
    }

    pub fn experiments(self) -> wgpu::ExperimentalFeatures {
        match self {
            Self::Packed => wgpu::ExperimentalFeatures::disabled(),
            #[expect(unsafe_code, reason = "wgpu's opt-in for cooperative matrices")]
            // SAFETY: wgpu does not check a matrix's loads and stores. Ours stay inside two
            // workgroup arrays at the subgroup size that `choose` insists on.
            Self::Cooperative { .. } => unsafe { wgpu::ExperimentalFeatures::enabled() },
        }
    }

    /// The WGSL, which must come first in a shader.
    pub fn source(self) -> String {
        match self {
            Self::Packed => include_str!("../../../shaders/include/product.wgsl").into(),
            Self::Cooperative { side } => format!(
                "enable f16;
                enable wgpu_cooperative_matrix;
                const SIDE = {side}u;
                const SUBGROUP = {}u;
                alias Rows = coop_mat{side}x{side}<f16, A>;
                alias Columns = coop_mat{side}x{side}<f16, B>;
                alias Sums = coop_mat{side}x{side}<f32, C>;
                {}",
                subgroup_size(side),
                include_str!("../../../shaders/include/product_cooperative.wgsl")
            ),
        }
    }
}

/// The subgroup size at which 256 threads hold 64 x 64 results as two matrices a subgroup.
fn subgroup_size(side: u32) -> u32 {
    side * side / 8
}

impl fmt::Display for Product {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Packed => write!(f, "packed 8-bit dot products"),
            Self::Cooperative { side } => write!(f, "cooperative {side} x {side} f16 matrices"),
        }
    }
}
