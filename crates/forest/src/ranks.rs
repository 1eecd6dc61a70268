//! Turns values into ranks, so that the kernels compare small integers and never a float.
//!
//! A feature's thresholds or categories cut the number line into intervals that no tree can tell
//! apart inside. A value's rank is the number of its interval, from 1. NaN has rank 0.

use fearless_simd::{f64x8, prelude::*};

use crate::features::Usage;
use crate::tree::{Missing, Rule, Split, ZERO_BAND};

pub const NAN_RANK: u32 = 0;

const KEYS: usize = 16;
const BRANCHES: usize = KEYS + 1;

/// A node of a search tree. Spare keys are NaN, which no value reaches.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Keys([f64; KEYS]);

impl Keys {
    #[inline(always)]
    fn count_reached<S: Simd>(&self, simd: S, value: f64x8<S>) -> usize {
        let low = f64x8::from_slice(simd, &self.0[..8]).simd_le(value).to_bitmask();
        let high = f64x8::from_slice(simd, &self.0[8..]).simd_le(value).to_bitmask();
        (low | high << 8).count_ones() as usize
    }
}

/// The intervals of one feature.
pub struct Scale {
    /// The feature's position in the model.
    pub feature: usize,
    /// The least value of each interval.
    starts: Vec<f64>,
    /// `starts` as a search tree, level by level from the root.
    levels: Vec<Box<[Keys]>>,
    /// The rank of zero. For a numeric feature, that interval is LightGBM's zero band.
    pub zero: u32,
}

impl Scale {
    fn new(feature: usize, usage: &Usage) -> Scale {
        let mut starts = vec![f64::NEG_INFINITY];
        if !usage.has_categorical_splits {
            starts.extend([-ZERO_BAND, ZERO_BAND.next_up()]);
        }
        starts.extend(usage.thresholds.iter().filter_map(|&threshold| least_above(threshold)));
        for category in usage.categories.iter().copied().map(f64::from) {
            // LightGBM rounds towards zero, so category 0 reaches down to -1.
            let start = if category == 0.0 { (-1.0_f64).next_up() } else { category };
            starts.extend([start, category + 1.0]);
        }
        starts.sort_by(f64::total_cmp);
        starts.dedup();
        let mut scale = Scale { feature, levels: search_tree(&starts), starts, zero: 0 };
        scale.zero = scale.rank_of(0.0);
        scale
    }

    /// How many ranks there are, NaN's included.
    pub fn rank_count(&self) -> usize {
        self.starts.len() + 1
    }

    fn rank_of(&self, value: f64) -> u32 {
        self.starts.partition_point(|&start| start <= value) as u32
    }

    /// The same as `rank_of`, without a branch that depends on the values.
    #[inline(always)]
    pub fn rank_all<S: Simd>(&self, simd: S, values: &[f64], ranks: &mut [u32]) {
        ranks.fill(0);
        for level in &self.levels {
            for (rank, &value) in ranks.iter_mut().zip(values) {
                let node = *rank as usize;
                let reached = level[node].count_reached(simd, f64x8::splat(simd, value));
                *rank = (node * BRANCHES + reached) as u32;
            }
        }
    }
}

/// The least value that passes a threshold, given that the whole zero band compares as zero.
fn least_above(threshold: f64) -> Option<f64> {
    if (-ZERO_BAND..0.0).contains(&threshold) {
        Some(-ZERO_BAND)
    } else if (0.0..ZERO_BAND).contains(&threshold) {
        Some(ZERO_BAND.next_up())
    } else {
        (threshold < f64::INFINITY).then(|| threshold.next_up())
    }
}

/// Each level keeps 16 keys in 17 and hands the 17th to the level above, so the counts along a
/// path are the digits of the rank in base 17.
fn search_tree(sorted: &[f64]) -> Vec<Box<[Keys]>> {
    let mut levels = Vec::new();
    let mut keys = sorted.to_vec();
    while !keys.is_empty() {
        let key = |index: usize| keys.get(index).copied().unwrap_or(f64::NAN);
        let node = |node: usize| Keys(std::array::from_fn(|slot| key(node * BRANCHES + slot)));
        levels.insert(0, (0..=keys.len() / BRANCHES).map(node).collect());
        keys = keys.into_iter().skip(KEYS).step_by(BRANCHES).collect();
    }
    levels
}

/// A split's rule, on ranks.
pub enum Test {
    Above(Cut),
    /// Passed by these ranks, which are sorted.
    Among(Vec<u32>),
}

#[derive(Clone, Copy)]
pub struct Cut {
    /// The greatest rank that fails.
    pub rank: u32,
    pub missing: Missing,
}

impl Cut {
    pub fn passes(self, rank: u32, scale: &Scale) -> bool {
        match self.missing {
            Missing::Nothing if rank == NAN_RANK => scale.zero > self.rank,
            Missing::Nan { passes } if rank == NAN_RANK => passes,
            Missing::NanAndZero { passes } if rank == NAN_RANK || rank == scale.zero => passes,
            _ => rank > self.rank,
        }
    }
}

/// The scales of the features that are split on. Kernels know a feature by its position here.
pub struct Scales {
    pub all: Vec<Scale>,
    /// For each of the model's features, how many before it have a scale.
    positions: Vec<usize>,
}

impl Scales {
    pub fn new(features: &[Usage]) -> Scales {
        let mut scales = Scales { all: Vec::new(), positions: Vec::new() };
        for (feature, usage) in features.iter().enumerate() {
            scales.positions.push(scales.all.len());
            if usage.has_categorical_splits || !usage.thresholds.is_empty() {
                scales.all.push(Scale::new(feature, usage));
            }
        }
        scales
    }

    /// The position of a split's scale, and its test on that scale.
    pub fn test(&self, split: &Split) -> (usize, Test) {
        let position = self.positions[split.feature];
        let scale = &self.all[position];
        let test = match &split.rule {
            &Rule::Above { threshold, missing } => {
                let greatest_failing = least_above(threshold).map_or(threshold, f64::next_down);
                Test::Above(Cut { rank: scale.rank_of(greatest_failing), missing })
            }
            Rule::Among(categories) => {
                Test::Among(categories.iter().map(|&c| scale.rank_of(f64::from(c))).collect())
            }
        };
        (position, test)
    }
}

/// A column-major matrix, from one of its rows on.
#[derive(Clone, Copy)]
pub struct Matrix<'a> {
    pub values: &'a [f64],
    /// The distance from one column to the next.
    pub stride: usize,
}

impl Matrix<'_> {
    #[inline(always)]
    pub fn column(&self, feature: usize) -> &[f64] {
        &self.values[feature * self.stride..]
    }
}

/// The first rows of a matrix, with their ranks.
pub struct Rows<'a> {
    pub matrix: Matrix<'a>,
    /// `count` ranks for each scale.
    pub ranks: &'a [u32],
    pub count: usize,
}

impl<'a> Rows<'a> {
    #[inline(always)]
    pub fn rank<S: Simd>(
        simd: S,
        scales: &Scales,
        matrix: Matrix<'a>,
        count: usize,
        buffer: &'a mut Vec<u32>,
    ) -> Rows<'a> {
        let ranks = at_least(buffer, scales.all.len() * count, 0);
        for (scale, ranks) in scales.all.iter().zip(ranks.chunks_exact_mut(count)) {
            scale.rank_all(simd, &matrix.column(scale.feature)[..count], ranks);
        }
        Rows { matrix, ranks, count }
    }
}

/// The first `length` items of a reused buffer, which only ever grows.
#[inline(always)]
pub fn at_least<T: Clone>(buffer: &mut Vec<T>, length: usize, filler: T) -> &mut [T] {
    if buffer.len() < length {
        buffer.resize(length, filler);
    }
    &mut buffer[..length]
}
