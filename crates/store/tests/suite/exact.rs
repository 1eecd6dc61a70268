//! Sums and deviations in big rationals. The standard library's decimal parser does the rounding.

use num_bigint::BigInt;

use super::cell::Cell;

/// Finite numbers, as numerators over `2^scale`.
pub struct Rationals {
    numerators: Vec<BigInt>,
    scale: u32,
}

impl Rationals {
    pub fn new(numbers: &[&Cell]) -> Rationals {
        let fractions: Vec<_> = numbers.iter().map(|number| fraction(number)).collect();
        let scale = fractions.iter().map(|(_, power)| -power).fold(0, i32::max);
        let numerators =
            fractions.iter().map(|(digits, power)| BigInt::from(*digits) << (power + scale));
        Rationals { numerators: numerators.collect(), scale: scale as u32 }
    }

    pub fn sum(&self) -> f64 {
        let total: BigInt = self.numerators.iter().sum();
        format!("{}e-{}", total * BigInt::from(5).pow(self.scale), self.scale).parse().unwrap()
    }

    /// From the definition: the root of the squared distances from the mean, over `n - 1`.
    pub fn deviation(&self) -> f64 {
        let (n, total) = (self.numerators.len(), self.numerators.iter().sum::<BigInt>());
        let squares: BigInt = self.numerators.iter().map(|x| (x * n - &total).pow(2)).sum();
        // Enough decimals to write out any point halfway between two floats near the result.
        let decimals = self.scale + 80;
        let above = squares * BigInt::from(10).pow(2 * decimals);
        let below = (BigInt::from(n).pow(2) * (n - 1)) << (2 * self.scale);
        let root = (&above / &below).sqrt();
        let rest = u8::from(root.pow(2) * below != above);
        format!("{root}{rest}e-{}", decimals + 1).parse().unwrap()
    }
}

/// A number as `digits * 2^power`.
fn fraction(number: &Cell) -> (i64, i32) {
    match *number {
        Cell::Bool(x) => (x.into(), 0),
        Cell::Int(x) => (x, 0),
        Cell::Float(x) => {
            let (mantissa, power) = libm::frexp(x.0);
            ((mantissa * 2f64.powi(53)) as i64, power - 53)
        }
        _ => panic!("{number:?} is no number"),
    }
}
