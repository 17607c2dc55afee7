//! Named arrays in a safetensors file, with a checksum over all of them.

use std::collections::BTreeMap;

use bytemuck::Pod;
use ndarray::{Array, ArrayView, Dimension, IxDyn};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use xxhash_rust::xxh3::Xxh3;

use crate::{Error, Result};

const CHECKSUM: &str = "checksum";

/// A number type that a model stores.
pub(super) trait Element: Pod {
    const DTYPE: Dtype;
}

impl Element for u8 {
    const DTYPE: Dtype = Dtype::U8;
}
impl Element for i8 {
    const DTYPE: Dtype = Dtype::I8;
}
impl Element for u64 {
    const DTYPE: Dtype = Dtype::U64;
}
impl Element for f32 {
    const DTYPE: Dtype = Dtype::F32;
}

#[derive(Default)]
pub(super) struct TensorWriter(BTreeMap<String, (Dtype, Vec<usize>, Vec<u8>)>);

impl TensorWriter {
    pub fn add<T: Element, D: Dimension>(&mut self, name: &str, array: ArrayView<T, D>) {
        let array = array.as_standard_layout();
        let bytes = bytemuck::cast_slice(array.as_slice().expect("standard layout")).to_vec();
        self.0.insert(name.to_owned(), (T::DTYPE, array.shape().to_vec(), bytes));
    }

    pub fn add_one<T: Element>(&mut self, name: &str, value: T) {
        self.add(name, ndarray::aview0(&value));
    }

    pub fn checksum(&self) -> u64 {
        checksum(self.views())
    }

    pub fn into_bytes(mut self) -> Vec<u8> {
        self.add_one(CHECKSUM, self.checksum());
        safetensors::serialize(self.views(), None).expect("shapes match their data")
    }

    fn views(&self) -> BTreeMap<&str, TensorView<'_>> {
        let views = self.0.iter().map(|(name, (dtype, shape, bytes))| {
            (
                name.as_str(),
                TensorView::new(*dtype, shape.clone(), bytes).expect("shapes match their data"),
            )
        });
        views.collect()
    }
}

pub(super) struct TensorReader<'a>(SafeTensors<'a>);

impl<'a> TensorReader<'a> {
    pub fn new(bytes: &'a [u8]) -> Result<Self> {
        SafeTensors::deserialize(bytes).map(Self).map_err(|cause| Error::Invalid(cause.to_string()))
    }

    /// The stored checksum, if the arrays match it.
    pub fn verify(&self) -> Result<u64> {
        let found = checksum(self.0.iter().filter(|(name, _)| *name != CHECKSUM).collect());
        (self.one::<u64>(CHECKSUM)? == found)
            .then_some(found)
            .ok_or_else(|| Error::Invalid("its checksum does not match".into()))
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.tensor(name).is_ok()
    }

    pub fn array<T: Element, D: Dimension>(&self, name: &str) -> Result<Array<T, D>> {
        let view = self.0.tensor(name).ok().filter(|view| view.dtype() == T::DTYPE);
        let array = view.and_then(|view| {
            Array::from_shape_vec(IxDyn(view.shape()), bytemuck::pod_collect_to_vec(view.data()))
                .ok()
        });
        array
            .and_then(|array| array.into_dimensionality().ok())
            .ok_or_else(|| Error::Invalid(format!("`{name}` is missing or malformed")))
    }

    pub fn values<T: Element>(&self, name: &str) -> Result<Vec<T>> {
        Ok(self.array::<T, ndarray::Ix1>(name)?.into_raw_vec_and_offset().0)
    }

    pub fn one<T: Element>(&self, name: &str) -> Result<T> {
        Ok(self.array::<T, ndarray::Ix0>(name)?.into_scalar())
    }
}

fn checksum(tensors: BTreeMap<&str, TensorView>) -> u64 {
    let mut hash = Xxh3::new();
    for (name, view) in tensors {
        hash.update(name.as_bytes());
        view.shape().iter().for_each(|&side| hash.update(&(side as u64).to_le_bytes()));
        hash.update(view.data());
    }
    hash.digest()
}
