//! Gauss-Legendre quadrature from 0 to 1: `n` points integrate any polynomial of degree below `2n`.

use std::array::from_fn;
use std::f64::consts::PI;

pub const LANES: usize = 8;

/// A function's values at some points.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Lanes(pub [f64; LANES]);

/// As many of a rule's points as fill a vector.
pub struct Points {
    pub nodes: Lanes,
    weights: [f64; LANES],
}

impl Points {
    /// Sets whose integrals add up to the exact one, for polynomials of a lower degree than this.
    pub fn exact_below(degree: usize) -> Vec<Points> {
        let sets = degree.div_ceil(2 * LANES);
        let set = |set| {
            let points: [_; LANES] = from_fn(|lane| point(set * LANES + lane, sets * LANES));
            Points { nodes: Lanes(points.map(|p| p.0)), weights: points.map(|p| p.1) }
        };
        (0..sets).map(set).collect()
    }

    pub fn integrate(&self, values: &Lanes) -> f64 {
        values.0.iter().zip(self.weights).map(|(value, weight)| value * weight).sum()
    }
}

/// A node and its weight, from a root of the Legendre polynomial that Newton's method finds.
fn point(index: usize, count: usize) -> (f64, f64) {
    const ROUNDS: usize = 8;
    let mut x = libm::cos(PI * (index as f64 + 0.75) / (count as f64 + 0.5));
    let mut slope = 0.0;
    for _ in 0..ROUNDS {
        let (mut lower, mut value) = (1.0, x);
        for n in (2..=count).map(|n| n as f64) {
            (lower, value) = (value, ((2.0 * n - 1.0) * x * value - (n - 1.0) * lower) / n);
        }
        slope = count as f64 * (x * value - lower) / (x * x - 1.0);
        x -= value / slope;
    }
    ((1.0 + x) / 2.0, 1.0 / ((1.0 - x * x) * slope * slope))
}
