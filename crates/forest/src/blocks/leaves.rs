//! Adds the value of each row's leaf to its sum.

use fearless_simd::{f64x8, prelude::*, u8x64};

use super::columns::MOST_ROWS;

/// How many bytes one two-register shuffle of AVX-512 can choose from.
const SHUFFLED: usize = 128;

#[repr(align(64))]
pub struct Sums(pub [f64; MOST_ROWS]);

/// One byte of every leaf's value.
#[repr(align(64))]
pub struct Plane([u8; SHUFFLED]);

/// A tree's leaf values, by slot.
pub enum Leaves {
    Values(Box<[f64]>),
    /// Split into bytes, so that 64 rows are looked up at once without leaving the registers.
    Planes(Box<[Plane; 8]>),
}

impl Leaves {
    pub fn new(values: Vec<f64>, vector_bytes: usize) -> Leaves {
        if vector_bytes < 64 || values.len() > SHUFFLED {
            return Leaves::Values(values.into());
        }
        let byte =
            |slot: usize, plane: usize| values.get(slot).map_or(0, |v| v.to_ne_bytes()[plane]);
        let plane = |plane| Plane(std::array::from_fn(|slot| byte(slot, plane)));
        Leaves::Planes(Box::new(std::array::from_fn(plane)))
    }

    #[inline(always)]
    pub fn add<S: Simd>(&self, simd: S, slots: &[u8], sums: &mut Sums) {
        match self {
            Leaves::Values(values) => {
                for (sum, &slot) in sums.0.iter_mut().zip(slots) {
                    *sum += values[usize::from(slot)];
                }
            }
            Leaves::Planes(planes) if S::u8s::LEN == 64 => {
                for (sums, slots) in sums.0.chunks_exact_mut(64).zip(slots.chunks_exact(64)) {
                    add_from_planes(simd, planes, u8x64::from_slice(simd, slots), sums);
                }
            }
            Leaves::Planes(_) => unreachable!("planes are built only for 64-byte vectors"),
        }
    }
}

#[inline(always)]
fn add_from_planes<S: Simd>(simd: S, planes: &[Plane; 8], slots: u8x64<S>, sums: &mut [f64]) {
    let mut bytes = [slots; 8];
    for (bytes, Plane(plane)) in bytes.iter_mut().zip(planes) {
        let high = u8x64::from_slice(simd, &plane[64..]);
        *bytes = u8x64::from_slice(simd, &plane[..64]).concat_swizzle_dyn(high, slots);
    }
    // Three perfect shuffles turn eight planes of 64 bytes into 64 values of eight bytes.
    for _ in 0..3 {
        let before = bytes;
        for pair in 0..4 {
            (bytes[2 * pair], bytes[2 * pair + 1]) = before[pair].interleave(before[pair + 4]);
        }
    }
    for (sums, values) in sums.chunks_exact_mut(8).zip(bytes) {
        (f64x8::from_slice(simd, sums) + values.bitcast::<f64x8<S>>()).store_slice(sums);
    }
}
