//! Geohashes: longitude and latitude halved by turns, five halvings to a character.

use crate::Point;

const ALPHABET: &[u8; 32] = b"0123456789bcdefghjkmnpqrstuvwxyz";

pub fn encode(point: Point, length: usize) -> String {
    let mut axis = Axis { value: point.lon, middle: 0.0, reach: 180.0 };
    let mut other = Axis { value: point.lat, middle: 0.0, reach: 90.0 };
    let character = |_| {
        let mut digit = 0;
        for _ in 0..5 {
            digit = digit * 2 + usize::from(axis.halve());
            std::mem::swap(&mut axis, &mut other);
        }
        char::from(ALPHABET[digit])
    };
    (0..length).map(character).collect()
}

/// An interval that holds `value`. Its arithmetic is exact, so a point near an edge isn't rounded
/// across it.
struct Axis {
    value: f64,
    middle: f64,
    reach: f64,
}

impl Axis {
    /// Narrows to the half that holds the value, and says whether that is the upper one.
    fn halve(&mut self) -> bool {
        let is_upper = self.value >= self.middle;
        self.reach /= 2.0;
        self.middle += self.reach * f64::from(2 * i32::from(is_upper) - 1);
        is_upper
    }
}
