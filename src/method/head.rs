//! Heads: classifiers that are trained on the enrolled writers' pages, and serve `identify`.

use ndarray::{Array2, Axis};
use serde::{Deserialize, Serialize};

use super::Method;
use crate::Result;
use crate::compute::Device;
use crate::features::Feature;
use crate::learn::srkda;
use crate::learn::svm::Svm;
use crate::setting::Positive;

/// A classifier, as a method file names it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Head {
    /// For each channel and writer, a support vector machine against all other writers. The highest output counts.
    Svm(SvmHead),
    /// For each model of a bag, a kernel discriminant that votes for a writer. Any other feature is one model.
    SrKda(SrKdaHead),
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

/// The settings of spectral-regression kernel discriminant analysis.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SrKdaHead {
    /// What is added to the diagonal of the kernel matrix, delta.
    pub ridge: Positive,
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

impl Method {
    /// Refuses to identify among more enrolled `pages` than the head can be trained on.
    pub fn check_enrolment(&self, pages: usize) -> Result<()> {
        let check = |feature| srkda::check_size(pages, shape(feature)[0]);
        match self.head {
            Some(Head::SrKda(_)) => {
                self.channels.iter().try_for_each(|channel| check(&channel.feature))
            }
            Some(Head::Svm(_)) | None => Ok(()),
        }
    }
}

impl Head {
    /// Whether, in a large gallery, it is trained for each query on the nearest pages alone.
    pub(crate) fn trains_locally(&self) -> bool {
        matches!(self, Self::Svm(_))
    }

    /// How likely each writer is for each query, (queries, classes). `queries` has a matrix for each channel.
    pub(crate) fn scores(
        &self,
        device: &Device,
        method: &Method,
        enrolled: &Enrolled,
        queries: &[Array2<f32>],
    ) -> Result<Array2<f32>> {
        match self {
            Self::Svm(head) => head.scores(device, enrolled, queries),
            Self::SrKda(head) => head.scores(device, method, enrolled, queries),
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

impl SrKdaHead {
    /// The mean over the channels. Every copy of an enrolled page is trained on; a query is its first copy.
    fn scores(
        &self,
        device: &Device,
        method: &Method,
        enrolled: &Enrolled,
        queries: &[Array2<f32>],
    ) -> Result<Array2<f32>> {
        let Enrolled { channels, classes, class_count } = enrolled;
        let mut sum = Array2::zeros((queries[0].nrows(), *class_count));
        for ((channel, pages), queries) in method.channels.iter().zip(channels).zip(queries) {
            let [copies, models, length] = shape(&channel.feature);
            let [pages, queries] = [pages, queries].map(|rows| {
                rows.to_shape((rows.nrows(), copies, models, length))
                    .expect("the feature's own shape")
            });
            let queries = queries.index_axis(Axis(1), 0);
            sum += &srkda::vote(
                device,
                pages.view(),
                classes,
                *class_count,
                queries,
                self.ridge.get(),
            )?;
        }
        Ok(sum / channels.len() as f32)
    }
}

/// A feature's values as (copies of the page, models, values of a model).
fn shape(feature: &Feature) -> [usize; 3] {
    match feature {
        Feature::Bag(bag) => bag.shape(),
        other => [1, 1, other.length()],
    }
}
