//! Stable sorting, by comparisons that may raise. Rust's own sorts may panic at those.

use crate::compare::order;
use crate::exception::{Result, Unsupported, raise};
use crate::export::{apply, export};
use crate::value::{List, Value};

/// Sorts the items by their keys, which may be the same list.
#[apply(export)]
fn sort_by(items: &List, keys: &List, is_reversed: bool) -> Result<()> {
    let pairs = keys.items().iter().copied().zip(items.items().iter().copied());
    let pairs = crate::arena::arena().alloc_slice_fill_iter(pairs);
    let is_before = |a: Value, b: Value| match order(a, b)? {
        Some(order) => Ok(if is_reversed { order.is_gt() } else { order.is_lt() }),
        None => raise(Unsupported, "can't sort NaN, or sets, since they have no order"),
    };
    merge_sort(pairs, &mut Vec::new(), &is_before)?;
    items.items_mut().iter_mut().zip(pairs).for_each(|(item, pair)| *item = pair.1);
    Ok(())
}

type Pair = (Value, Value);

fn merge_sort(
    pairs: &mut [Pair],
    spare: &mut Vec<Pair>,
    is_before: &impl Fn(Value, Value) -> Result<bool>,
) -> Result<()> {
    if pairs.len() <= 12 {
        for next in 1..pairs.len() {
            let mut at = next;
            while at > 0 && is_before(pairs[at].0, pairs[at - 1].0)? {
                pairs.swap(at, at - 1);
                at -= 1;
            }
        }
        return Ok(());
    }
    let mut right = pairs.len() / 2;
    merge_sort(&mut pairs[..right], spare, is_before)?;
    merge_sort(&mut pairs[right..], spare, is_before)?;
    spare.clear();
    spare.extend(&pairs[..right]);
    let mut to = 0;
    for &left in spare.iter() {
        while right < pairs.len() && is_before(pairs[right].0, left.0)? {
            pairs[to] = pairs[right];
            (to, right) = (to + 1, right + 1);
        }
        pairs[to] = left;
        to += 1;
    }
    Ok(())
}
