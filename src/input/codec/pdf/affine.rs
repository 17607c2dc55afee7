//! Maps of the plane, in the order in which PDF writes them.

/// `[a, b, c, d, e, f]` maps x, y to a x + c y + e, b x + d y + f.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Affine(pub [f64; 6]);

impl Affine {
    pub fn scale(x: f64, y: f64) -> Self {
        Self([x, 0.0, 0.0, y, 0.0, 0.0])
    }

    pub fn shift(x: f64, y: f64) -> Self {
        Self([1.0, 0.0, 0.0, 1.0, x, y])
    }

    pub fn apply(self, [x, y]: [f64; 2]) -> [f64; 2] {
        let [a, b, c, d, e, f] = self.0;
        [a * x + c * y + e, b * x + d * y + f]
    }

    /// This map, and then `next`.
    pub fn then(self, next: Self) -> Self {
        let ([a, b, c, d, e, f], [p, q, r, s, ..]) = (self.0, next.0);
        let [e, f] = next.apply([e, f]);
        Self([p * a + r * b, q * a + s * b, p * c + r * d, q * c + s * d, e, f])
    }

    /// None for a map that flattens the plane.
    pub fn inverse(self) -> Option<Self> {
        let [a, b, c, d, e, f] = self.0;
        let inverse = [d, -b, -c, a, c * f - d * e, b * e - a * f].map(|x| x / (a * d - b * c));
        inverse.iter().all(|x| x.is_finite()).then_some(Self(inverse))
    }

    /// The lowest and the highest coordinates that the unit square is mapped to.
    pub fn bounds(self) -> [[f64; 2]; 2] {
        let corners = [[0.0, 0.0], [1.0, 0.0], [0.0, 1.0], [1.0, 1.0]].map(|at| self.apply(at));
        let extreme = |pick: fn(f64, f64) -> f64| {
            [0, 1].map(|axis| corners.iter().map(|at| at[axis]).fold(f64::NAN, pick))
        };
        [extreme(f64::min), extreme(f64::max)]
    }

    /// The lengths that the unit square's two sides are mapped to.
    pub fn sides(self) -> [f64; 2] {
        [self.0[0].hypot(self.0[1]), self.0[2].hypot(self.0[3])]
    }
}
