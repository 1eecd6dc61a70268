//! What the writer of each format is given.

use arrow_array::ArrayRef;
use skewless_core::Column;

/// One column of a chunk of results.
pub enum Cells<'a> {
    /// Passed through from the input.
    Given(&'a ArrayRef),
    /// May be a constant.
    Computed(&'a Column),
}
