//! What the window functions that rest on the order of values have in common.

use std::cmp::Ordering;

use skewless_core::Value;

/// As `distinct` and `mode` count it: -0.0 is 0.0.
#[inline]
pub(super) fn counted(value: Value<'_>) -> Value<'_> {
    if let Value::Float(x) = value { Value::Float(x + 0.0) } else { value }
}

/// Of single values of one type, with -0.0 before 0.0.
#[inline]
pub(super) fn order(a: &Value<'_>, b: &Value<'_>) -> Ordering {
    match (a, b) {
        (Value::Float(a), Value::Float(b)) => a.total_cmp(b),
        _ => a.compare(b).unwrap_or(Ordering::Equal),
    }
}

/// Of so many numbers. `pair_at` gives the one at a place in their order, and the next if there is one.
pub(super) fn quantile(
    count: usize,
    q: f64,
    pair_at: impl FnOnce(usize) -> (f64, Option<f64>),
) -> Value<'static> {
    let Some(last) = count.checked_sub(1) else { return Value::Null };
    let position = q * last as f64;
    let (below, above) = pair_at(position as usize);
    let (above, share) = (above.unwrap_or(below), position.fract());
    Value::Float(match above - below {
        _ if share == 0.0 || above == below => below,
        gap if gap.is_finite() => below + gap * share,
        _ => below * (1.0 - share) + above * share,
    })
}

/// A bag of ranks that finds its nth in logarithmic time: a Fenwick tree of their counts.
pub(super) struct Ranks(Vec<u32>);

impl Ranks {
    pub fn below(end: usize) -> Ranks {
        Ranks(vec![0; end.next_power_of_two()])
    }

    pub fn change(&mut self, rank: usize, by: i32) {
        let mut at = rank + 1;
        while let Some(count) = self.0.get_mut(at) {
            *count = count.wrapping_add_signed(by);
            at += at & at.wrapping_neg();
        }
    }

    /// The rank with `n` before it, which must be fewer than it holds.
    pub fn nth(&self, mut n: usize) -> usize {
        let (mut rank, mut step) = (0, self.0.len() / 2);
        while step > 0 {
            if let Some(left) = n.checked_sub(self.0[rank + step] as usize) {
                (rank, n) = (rank + step, left);
            }
            step /= 2;
        }
        rank
    }
}
