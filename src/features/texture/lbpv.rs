//! LBP variance (Guo, Zhang and Zhang 2010): for each LBP label, the summed variance of its pixels' rings.
//!
//! Black is 0 and white is 1.

super::ring::ring_feature! {
    /// Settings of LBPV.
    Lbpv { patterns: Variance, unit: Ring::variance_unit }
}

#[cfg(test)]
mod tests {
    use super::super::drawn::{described, spikes};

    #[test]
    fn one_dark_point_in_four_has_variance_three_sixteenths() {
        let found = described("lbpv = { points = 4, radius = 1 }", &["...", "..#", "..."]);
        assert_eq!(spikes(&found), [(12, 3.0 / 16.0)]);
    }
}
