//! The functions that take a list of any type.

use std::cmp::Ordering;

use skewless_udf::transform;

macro_rules! for_each_item_type {
    ($(
        $module:ident, $item:ty: $size:ident, $contains:ident, $list_position:ident, $list_extract:ident,
        $list_slice:ident, $list_min:ident, $list_max:ident, $jaccard:ident;
    )*) => {$(
        #[allow(clippy::needless_lifetimes, clippy::extra_unused_lifetimes)]
        mod $module {
            use super::*;

            /// The number of items, nulls included.
            #[transform(name = "size")]
            fn $size<'a>(list: &[Option<$item>]) -> i64 {
                list.len() as i64
            }

            /// Whether an item equals `x`. Null items equal nothing.
            #[transform(name = "contains")]
            fn $contains<'a>(list: &[Option<$item>], x: $item) -> bool {
                list.contains(&Some(x))
            }

            /// The place of the first item that equals `x`, counted from 1. Null if none does.
            #[transform(name = "list_position")]
            fn $list_position<'a>(list: &[Option<$item>], x: $item) -> Option<i64> {
                list.iter().position(|item| *item == Some(x)).map(|index| index as i64 + 1)
            }

            /// `list[index]`, counted from 1, or from -1 at the end. Null if there is no such item.
            #[transform(name = "list_extract")]
            fn $list_extract<'a>(list: &[Option<$item>], index: i64) -> Option<$item> {
                *list.get(usize::try_from(place(index, list.len()).checked_sub(1)?).ok()?)?
            }

            /// `list[first:last]`, with both ends, counted from 1, or from -1 at the end.
            #[transform(name = "list_slice")]
            fn $list_slice<'a>(list: &[Option<$item>], first: i64, last: i64) -> Vec<Option<$item>> {
                let end = place(last, list.len()).clamp(0, list.len() as i64);
                let start = place(first, list.len()).clamp(1, end + 1) - 1;
                list[start as usize..end as usize].to_vec()
            }

            /// The least of the items that aren't null. Null if there are none.
            #[transform(name = "list_min")]
            fn $list_min<'a>(list: &[Option<$item>]) -> Option<$item> {
                list.iter().flatten().copied().min_by(order)
            }

            /// The greatest of the items that aren't null. Null if there are none.
            #[transform(name = "list_max")]
            fn $list_max<'a>(list: &[Option<$item>]) -> Option<$item> {
                list.iter().flatten().copied().max_by(order)
            }

            /// The share of the values in either list that are in both. Null if neither has any.
            #[transform(name = "jaccard")]
            fn $jaccard<'a>(a: &[Option<$item>], b: &[Option<$item>]) -> f64 {
                overlap(a, b)
            }
        }
    )*};
}

// Each function is exported under its Rust name, so no two can share one.
for_each_item_type! {
    floats, f64: size_float, contains_float, position_float, extract_float,
        slice_float, min_float, max_float, jaccard_float;
    ints, i64: size_int, contains_int, position_int, extract_int,
        slice_int, min_int, max_int, jaccard_int;
    strings, &'a str: size_string, contains_string, position_string, extract_string,
        slice_string, min_string, max_string, jaccard_string;
}

/// Counted from 1 at the start.
fn place(index: i64, length: usize) -> i64 {
    if index < 0 { length as i64 + index + 1 } else { index }
}

/// No item is NaN, since that is null.
fn order<T: PartialOrd>(a: &T, b: &T) -> Ordering {
    a.partial_cmp(b).unwrap_or(Ordering::Equal)
}

fn overlap<T: PartialOrd + Copy>(a: &[Option<T>], b: &[Option<T>]) -> f64 {
    let [a, b] = [a, b].map(|list| {
        let mut values: Vec<T> = list.iter().flatten().copied().collect();
        values.sort_unstable_by(order);
        values.dedup();
        values
    });
    let both = a.iter().filter(|x| b.binary_search_by(|y| order(y, x)).is_ok()).count();
    both as f64 / (a.len() + b.len() - both) as f64
}
