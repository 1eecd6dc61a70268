//! Weights that halve with each half-life, in a form that exact sums can add up.
//!
//! A row weighs `2^(time / half_life)` over the same for `t`. That is a power of two, times a factor
//! from 1 to 2 which depends on the row alone. So a sum of weighted values can be kept for a run of
//! rows, and merged with others, before any `t` is known.

use super::{Dyadic, Term};

/// Times are counted in blocks of so many half-lives, which is one limb of an exact sum.
const BLOCK: i64 = 32;

#[derive(Clone, Copy, Debug)]
pub struct Decay {
    half_life: i64,
    /// The block that weights are counted from, and that of the newest row.
    pub blocks: Option<[i64; 2]>,
}

impl Decay {
    pub fn new(half_life: i64) -> Decay {
        Decay { half_life, blocks: None }
    }

    /// Says that no row is older than this.
    pub fn start_at(&mut self, time: i64) {
        self.blocks = Some([time.div_euclid(self.half_life).div_euclid(BLOCK); 2]);
    }

    pub fn starts_at(&self, time: i64) -> bool {
        self.blocks
            .is_some_and(|[first, _]| first == time.div_euclid(self.half_life).div_euclid(BLOCK))
    }

    /// Notes rows from these blocks, and gives how many limbs up their sums go.
    ///
    /// `None` if a sum has no room for them. No window is that long, so none will read it.
    #[inline]
    pub fn place(&mut self, [oldest, newest]: [i64; 2]) -> Option<usize> {
        const WIDEST: i64 = 33;
        let [first, last] = self.blocks.get_or_insert([oldest, newest]);
        *last = newest.max(*last);
        let up = usize::try_from(oldest.checked_sub(*first)?).ok()?;
        (oldest <= newest && last.checked_sub(*first)? <= WIDEST).then_some(up)
    }

    /// The weight of a row, unless a sum has no room for it.
    #[inline]
    pub fn weight(&mut self, time: i64) -> Option<Term> {
        let (halvings, digits) = self.split(time);
        let up = self.place([halvings.div_euclid(BLOCK); 2])? as i64;
        Some(Term {
            negative: false,
            digits,
            shift: (BLOCK * up + halvings.rem_euclid(BLOCK)) as u32,
        })
    }

    /// A sum of values times their weights, as of `t`.
    pub fn as_of(&self, sum: Dyadic, t: i64) -> f64 {
        let (halvings, digits) = self.split(t);
        let since = halvings - BLOCK * self.blocks.map_or(0, |[first, _]| first);
        // Any sum is zero long before this.
        sum.over(Dyadic::new(digits.into(), since.clamp(0, 1 << 16)))
    }

    /// `2^(time / half_life)`, as its power of two and 53 bits of the factor.
    #[inline]
    fn split(&self, time: i64) -> (i64, u64) {
        let factor = libm::exp2(time.rem_euclid(self.half_life) as f64 / self.half_life as f64);
        (time.div_euclid(self.half_life), (factor * (1u64 << 52) as f64) as u64)
    }
}
