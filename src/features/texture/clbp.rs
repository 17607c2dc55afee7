//! Completed LBP (Guo, Zhang and Zhang 2010): raw counts of the sign labels, then of the magnitude labels.
//!
//! A magnitude pattern says which points of the ring differ from its centre by the page's mean difference or more.
//! As in the thesis's 486 values, there is no centre part.

super::ring::ring_feature! {
    /// Settings of CLBP.
    Clbp { patterns: Completed, unit: |_| 1.0 }
}

#[cfg(test)]
mod tests {
    use super::super::drawn::{described, spikes};

    #[test]
    fn ink_is_seen_in_the_magnitudes_though_not_in_the_signs() {
        // The dot has every sign (label 13) and every magnitude (15 + 13). The pixel after it lacks
        // the sign on its left (code 11, label 9), and has only that magnitude (code 4, label 15 + 4).
        let found = described("clbp = { points = 4, radius = 1 }", &["....", ".#..", "...."]);
        assert_eq!(spikes(&found), [(9, 1.0), (13, 1.0), (15 + 4, 1.0), (15 + 13, 1.0)]);
    }
}
