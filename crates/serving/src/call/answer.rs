//! What a request asks for, and what it gets.

use skewless_core::{Batch, Outcome};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Wants {
    pub predictions: bool,
    /// Each row's features, and the outcomes of its lookups.
    pub features: bool,
    /// Each feature's contribution to each raw score, by TreeSHAP.
    pub explain: bool,
}

impl Wants {
    pub const PREDICTIONS: Wants = Wants { predictions: true, features: false, explain: false };
    pub const FEATURES: Wants = Wants { predictions: false, features: true, explain: false };
}

/// What wasn't wanted is empty.
#[derive(Clone, Copy)]
pub struct Answer<'a> {
    pub rows: usize,
    /// A row after another.
    pub predictions: &'a [f64],
    /// In the order of the plan's features.
    pub features: &'a Batch,
    /// For each of the plan's lookups.
    pub outcomes: &'a [Vec<Outcome>],
    /// For each row and then each class: one for each of the plan's features, then the base value.
    pub contributions: &'a [f64],
}
