//! Sums with no rounding, so that neither the order of rows, nor their split into spans, nor a
//! row that was added and taken out again shows.

mod decay;
mod dyadic;

use num_bigint::{BigInt, Sign};

pub use decay::Decay;
pub use dyadic::Dyadic;

/// Every float and int is a whole number of units of 2^-1074.
const UNIT_BITS: u32 = 1074;
/// Room for the square of the greatest float in those units squared, added 2^64 times.
const LIMBS: usize = 136;

/// A number as a sign and `digits * 2^shift` units.
#[derive(Clone, Copy)]
pub struct Term {
    negative: bool,
    digits: u64,
    shift: u32,
}

impl Term {
    #[inline]
    pub fn of_int(x: i64) -> Term {
        Term { negative: x < 0, digits: x.unsigned_abs(), shift: UNIT_BITS }
    }

    /// `None` for zero and the infinities, which add no digits.
    #[inline]
    pub fn of_float(x: f64) -> Option<Term> {
        let (exponent, fraction) =
            ((x.to_bits() >> 52) as u32 & 0x7ff, x.to_bits() & ((1 << 52) - 1));
        let digits = if exponent == 0 { fraction } else { fraction | 1 << 52 };
        (x.is_finite() && x != 0.0).then_some(Term {
            negative: x < 0.0,
            digits,
            shift: exponent.max(1) - 1,
        })
    }
}

impl std::ops::Neg for Term {
    type Output = Term;

    fn neg(self) -> Term {
        Term { negative: !self.negative, ..self }
    }
}

/// A wide fixed-point number. Each limb stands for 32 bits, and its spare ones put off the carries.
#[derive(Clone, Debug)]
pub struct ExactSum {
    limbs: [i64; LIMBS],
    /// The limbs outside `low..high` are zero.
    low: usize,
    high: usize,
}

impl Default for ExactSum {
    fn default() -> ExactSum {
        ExactSum { limbs: [0; LIMBS], low: LIMBS, high: 0 }
    }
}

impl ExactSum {
    #[inline]
    pub fn clear(&mut self) {
        if self.low < self.high {
            self.limbs[self.low..self.high].fill(0);
            (self.low, self.high) = (LIMBS, 0);
        }
    }

    #[inline]
    pub fn add(&mut self, Term { negative, digits, shift }: Term) {
        let (first, wide) = (shift as usize / 32, u128::from(digits) << (shift % 32));
        for (index, limb) in self.limbs[first..first + 3].iter_mut().enumerate() {
            let part = i64::from((wide >> (32 * index)) as u32);
            *limb += if negative { -part } else { part };
        }
        (self.low, self.high) = (self.low.min(first), self.high.max(first + 3));
    }

    #[inline]
    pub fn add_product(&mut self, a: Term, b: Term) {
        let (negative, shift) = (a.negative != b.negative, a.shift + b.shift);
        let product = u128::from(a.digits) * u128::from(b.digits);
        self.add(Term { negative, digits: product as u64, shift });
        self.add(Term { negative, digits: (product >> 64) as u64, shift: shift + 64 });
    }

    /// Writes the sign, the first limb's place, the number of limbs, and the limbs of the magnitude.
    pub fn write(&mut self, out: &mut Vec<u8>) {
        self.with_magnitude(|negative, first, limbs| {
            out.extend([negative.into(), first as u8, limbs.len() as u8]);
            out.extend(limbs.iter().flat_map(|&limb| (limb as u32).to_le_bytes()));
        });
    }

    /// Adds a sum that `write` wrote, times `2^(32 * limbs_up)`, and returns the bytes after it.
    #[inline]
    pub fn add_written<'b>(&mut self, bytes: &'b [u8], limbs_up: usize) -> Option<&'b [u8]> {
        let (&[negative, first, length], rest) = bytes.split_first_chunk()?;
        let first = usize::from(first) + limbs_up;
        let end = first + usize::from(length);
        let (written, rest) = rest.split_at_checked(4 * usize::from(length))?;
        for (limb, part) in
            self.limbs[..LIMBS - 2].get_mut(first..end)?.iter_mut().zip(written.as_chunks().0)
        {
            let part = i64::from(u32::from_le_bytes(*part));
            *limb += if negative == 1 { -part } else { part };
        }
        if length > 0 {
            (self.low, self.high) = (self.low.min(first), self.high.max(end));
        }
        Some(rest)
    }

    /// The sum, rounded once.
    #[inline]
    pub fn rounded(&mut self) -> f64 {
        self.with_magnitude(|negative, first, limbs| {
            let (below, top) = limbs.split_at(limbs.len().saturating_sub(3));
            let digits = top.iter().rev().fold(0u128, |digits, &limb| digits << 32 | limb as u128);
            // Three limbs hold more than 53 bits, so those below can only break a tie.
            let digits = digits | u128::from(!below.is_empty());
            let magnitude = nearest(digits, 32 * (first + below.len()) as i32);
            if negative { -magnitude } else { magnitude }
        })
    }

    /// A sum of ints, unless it overflows.
    #[inline]
    pub fn whole(&mut self) -> Option<i64> {
        self.with_magnitude(|negative, first, limbs| {
            let digits = limbs.iter().rev().try_fold(0i128, |digits, &limb| {
                digits.checked_mul(1 << 32)?.checked_add(limb.into())
            })?;
            let magnitude = match (32 * first as u32).checked_sub(UNIT_BITS) {
                Some(shift) => digits.checked_mul(2i128.checked_pow(shift)?)?,
                None => digits.checked_shr(UNIT_BITS - 32 * first as u32).unwrap_or(0),
            };
            (if negative { -magnitude } else { magnitude }).try_into().ok()
        })
    }

    /// The sum of some numbers, unrounded.
    pub fn value(&mut self) -> Dyadic {
        self.in_units(UNIT_BITS)
    }

    /// `count * Σxy - Σx * Σy`, where `self` is a sum of products. It is the covariance times `count²`.
    pub fn spread(&mut self, count: u64, x: &Dyadic, y: &Dyadic) -> Dyadic {
        &self.in_units(2 * UNIT_BITS) * &Dyadic::from(count) - x * y
    }

    /// The sample standard deviation of `count` values, at least two, rounded once.
    pub fn deviation(count: u64, sum: &mut ExactSum, squares: &mut ExactSum) -> f64 {
        let sum = sum.value();
        let pairs = Dyadic::from(u128::from(count) * u128::from(count - 1));
        squares.spread(count, &sum, &sum).root_over(pairs)
    }

    fn in_units(&mut self, unit_bits: u32) -> Dyadic {
        self.with_magnitude(|negative, first, limbs| {
            let sign = if negative { Sign::Minus } else { Sign::Plus };
            let digits = BigInt::new(sign, limbs.iter().map(|&limb| limb as u32).collect());
            Dyadic::new(digits, 32 * first as i64 - i64::from(unit_bits))
        })
    }

    /// Shows the sign, and the magnitude's limbs from its first that isn't zero to its last.
    fn with_magnitude<T>(&mut self, show: impl FnOnce(bool, usize, &[i64]) -> T) -> T {
        if self.low >= self.high {
            return show(false, 0, &[]);
        }
        self.high = LIMBS.min(self.high + 1);
        let (low, limbs) = (self.low, &mut self.limbs[self.low..self.high]);
        let negate = |limbs: &mut [i64]| limbs.iter_mut().for_each(|limb| *limb = -*limb);
        carry(limbs);
        let negative = limbs[limbs.len() - 1] < 0;
        if negative {
            negate(limbs);
            carry(limbs);
        }
        let end = limbs.iter().rposition(|&limb| limb != 0).map_or(0, |last| last + 1);
        let start = limbs[..end].iter().position(|&limb| limb != 0).unwrap_or(0);
        let shown = show(negative, low + start, &limbs[start..end]);
        if negative {
            negate(limbs);
        }
        self.high = low + end;
        shown
    }
}

/// The float nearest to `digits * 2^shift` units.
#[inline]
fn nearest(digits: u128, shift: i32) -> f64 {
    if shift >= 0 || (u128::BITS - digits.leading_zeros()) as i32 + shift > 53 {
        return libm::scalbn(digits as f64, shift - UNIT_BITS as i32);
    }
    // A subnormal has fewer than 53 bits, so converting first would round twice.
    let dropped = shift.unsigned_abs().min(127);
    let is_odd = (digits >> dropped) & 1;
    f64::from_bits(((digits + (1 << (dropped - 1)) - 1 + is_odd) >> dropped) as u64)
}

/// Leaves 32 bits in each limb but the last, which takes the sign.
#[inline]
fn carry(limbs: &mut [i64]) {
    for index in 1..limbs.len() {
        limbs[index] += limbs[index - 1] >> 32;
        limbs[index - 1] &= 0xffff_ffff;
    }
}
