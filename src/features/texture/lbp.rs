//! Local binary patterns (Ojala, Pietikäinen and Mäenpää 2002): raw counts of the uniform labels.
//!
//! A pixel's pattern says which points of a ring round it are at least as light as itself.

super::ring::ring_feature! {
    /// Settings of LBP.
    Lbp { patterns: Signs, unit: |_| 1.0 }
}

#[cfg(test)]
mod tests {
    use super::super::drawn::{described, spikes};

    #[test]
    fn a_dot_darkens_one_point_of_each_neighbour() {
        // The points are right, up, left and down. The uniform codes are 0 1 2 3 4 6 7 8 9 11 12 13 14 15,
        // so the dot's neighbours, with codes 7, 11, 13 and 14, have labels 6, 9, 11 and 12.
        let found = described(
            "lbp = { points = 4, radius = 1 }",
            &[".....", ".....", "..#..", ".....", "....."],
        );
        assert_eq!(spikes(&found), [(6, 1.0), (9, 1.0), (11, 1.0), (12, 1.0), (13, 5.0)]);
    }
}
