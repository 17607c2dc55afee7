//! Heads: classifiers that are trained on the enrolled writers' pages, and serve `identify`.

use ndarray::Array2;
use serde::{Deserialize, Serialize};

use super::Method;
use crate::Result;
use crate::compute::Device;
use crate::learn::svm::Svm;
use crate::setting::Positive;

/// A classifier, as a method file names it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Head {
    /// For each channel and writer, a support vector machine against all other writers. The highest output counts.
    Svm(SvmHead),
}

/// The settings of the support vector machines.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SvmHead {
    /// The soft margin, C.
    pub margin: Positive,
    /// The width of the Gaussian kernel; if not given, the mean distance between enrolled pages.
    pub width: Option<Positive>,
}

/// The pages that a head is trained on.
#[derive(Debug)]
pub(crate) struct Enrolled {
    /// For each channel, a row for each page.
    pub channels: Vec<Array2<f32>>,
    /// Each page's writer, below `class_count`. Every class has a page.
    pub classes: Vec<usize>,
    pub class_count: usize,
}

impl Head {
    /// How likely each writer is for each query, (queries, classes). `queries` has a matrix for each channel.
    pub(crate) fn scores(
        &self,
        device: &Device,
        _method: &Method,
        enrolled: &Enrolled,
        queries: &[Array2<f32>],
    ) -> Result<Array2<f32>> {
        match self {
            Self::Svm(head) => head.scores(device, enrolled, queries),
        }
    }
}

impl SvmHead {
    fn scores(
        &self,
        device: &Device,
        enrolled: &Enrolled,
        queries: &[Array2<f32>],
    ) -> Result<Array2<f32>> {
        let mut highest = Array2::<f32>::zeros((queries[0].nrows(), enrolled.class_count));
        for (pages, queries) in enrolled.channels.iter().zip(queries) {
            let (within, width) =
                device.gram_matrix(pages.view(), self.width.map(Positive::get))?;
            let machines =
                Svm::fit(within.view(), &enrolled.classes, enrolled.class_count, self.margin.get());
            let across = device.kernel_matrix(queries.view(), pages.view(), width)?;
            highest.zip_mut_with(&machines.scores(across.view()), |highest, &score| {
                *highest = highest.max(score)
            });
        }
        Ok(highest)
    }
}
