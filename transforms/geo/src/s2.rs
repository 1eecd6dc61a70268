//! S2 cells: the sphere projected onto a cube, with a Hilbert curve across each face.

use crate::Point;

const LEAF_LEVEL: u32 = 30;

/// Three bits of face, two bits of position for each level, a one, and then zeros.
pub fn cell_id(point: Point, level: u32) -> u64 {
    let (face, u, v) = project(point);
    let (mut i, mut j) = (leaf_index(u), leaf_index(v));
    // Odd faces are transposed, so that the curve runs on from one face into the next.
    if face % 2 == 1 {
        (i, j) = (j, i);
    }
    let mut id = face;
    for bit in (LEAF_LEVEL - level..LEAF_LEVEL).rev() {
        // The curve visits four quadrants, the first and the last of them mirrored in a diagonal.
        let position;
        (position, i, j) = match (i >> bit & 1, j >> bit & 1) {
            (0, 0) => (0, j, i),
            (0, _) => (1, i, j),
            (_, 1) => (2, i, j),
            _ => (3, !j, !i),
        };
        id = id << 2 | position;
    }
    (id << 1 | 1) << (2 * (LEAF_LEVEL - level))
}

/// The face of the cube that the point lies under, and where on it, from -1 to 1.
fn project(point: Point) -> (u64, f64, f64) {
    let (sin_lat, cos_lat) = point.lat.to_radians().sin_cos();
    let (sin_lon, cos_lon) = point.lon.to_radians().sin_cos();
    let (x, y, z) = (cos_lat * cos_lon, cos_lat * sin_lon, sin_lat);
    if x.abs() > y.abs() && x.abs() > z.abs() {
        if x > 0.0 { (0, y / x, z / x) } else { (3, z / x, y / x) }
    } else if y.abs() > z.abs() {
        if y > 0.0 { (1, -x / y, z / y) } else { (4, z / y, -x / y) }
    } else if z > 0.0 {
        (2, -x / z, -y / z)
    } else {
        (5, -y / z, -x / z)
    }
}

/// The row or column of leaf cells. S2's quadratic warp evens out their areas.
fn leaf_index(coordinate: f64) -> u32 {
    const LEAVES: u32 = 1 << LEAF_LEVEL;
    let from_edge = 0.5 * (1.0 + 3.0 * coordinate.abs()).sqrt();
    let fraction = if coordinate >= 0.0 { from_edge } else { 1.0 - from_edge };
    ((fraction * f64::from(LEAVES)) as u32).min(LEAVES - 1)
}
