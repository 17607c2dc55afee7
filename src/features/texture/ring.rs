//! What the features of one ring of local binary patterns share.

/// Declares a feature whose settings are a [`Ring`](crate::compute::lbp::Ring). Its values are the histogram of those
/// `patterns`, times the `unit` of its ring.
macro_rules! ring_feature {
    ($(#[$doc:meta])* $name:ident { patterns: $patterns:ident, unit: $unit:expr $(,)? }) => {

        use super::{images, rows, scaled, within};
        use crate::compute::lbp::{Patterns, Ring};
        use crate::compute::Device;
        use crate::features::{Extract, Fault, Staged, Words};

        $(#[$doc])*
        #[derive(Debug, Clone, Copy, Default, PartialEq, serde::Serialize, serde::Deserialize)]
        #[serde(transparent)]
        pub struct $name(pub Ring);

        impl Extract for $name {
            fn validate(&self) -> Result<(), Fault> {
                within("points", self.0.points, Ring::POINTS)?;
                within("radius", self.0.radius, Ring::RADII)
            }

            fn length(&self) -> usize {
                Patterns::$patterns(self.0).bins()
            }

            fn extract(
                &self,
                device: &Device,
                _: &Words,
                pages: &[&Staged],
            ) -> crate::Result<Vec<Vec<f32>>> {
                let unit: fn(Ring) -> f64 = $unit;
                let histograms = device.lbp(&images(pages), Patterns::$patterns(self.0))?;
                Ok(rows(&histograms, |sums| scaled(sums, unit(self.0))))
            }
        }
    };
}
pub(super) use ring_feature;
