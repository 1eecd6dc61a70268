//! Distances, bearings and cells on the Earth. Coordinates are degrees.

mod geohash;
mod s2;

use std::sync::LazyLock;

use geographiclib_rs::{Geodesic, InverseGeodesic};
use skewless_udf::transform;

/// The mean radius, as the IUGG defines it.
const EARTH_RADIUS_KM: f64 = 6371.0088;

/// The great-circle distance between two points, on a sphere of radius 6371.0088 km.
#[transform]
pub fn haversine_km(lat1: f64, lon1: f64, lat2: f64, lon2: f64) -> Result<f64, String> {
    let (from, to) = (Point::new(lat1, lon1)?, Point::new(lat2, lon2)?);
    let haversine = |degrees: f64| (degrees.to_radians() / 2.0).sin().powi(2);
    let parallels = from.lat.to_radians().cos() * to.lat.to_radians().cos();
    let central = haversine(to.lat - from.lat) + parallels * haversine(to.lon - from.lon);
    // Rounding can carry opposite points just past 1.
    Ok(2.0 * EARTH_RADIUS_KM * central.sqrt().clamp(0.0, 1.0).asin())
}

/// The shortest distance between two points on the WGS 84 ellipsoid, by Karney's method.
#[transform]
pub fn geodesic_km(lat1: f64, lon1: f64, lat2: f64, lon2: f64) -> Result<f64, String> {
    static EARTH: LazyLock<Geodesic> = LazyLock::new(Geodesic::wgs84);
    let (from, to) = (Point::new(lat1, lon1)?, Point::new(lat2, lon2)?);
    let metres: f64 = EARTH.inverse(from.lat, from.lon, to.lat, to.lon);
    Ok(metres / 1000.0)
}

/// The direction in which the great circle leaves the first point for the second: degrees
/// clockwise from north, at least 0 and under 360. Null if the points are the same.
#[transform]
pub fn bearing_deg(lat1: f64, lon1: f64, lat2: f64, lon2: f64) -> Result<Option<f64>, String> {
    let (from, to) = (Point::new(lat1, lon1)?, Point::new(lat2, lon2)?);
    let eastward = (to.lon - from.lon) % 360.0;
    if from.lat == to.lat && (eastward == 0.0 || from.lat.abs() == 90.0) {
        return Ok(None);
    }
    let (sin_from, cos_from) = from.lat.to_radians().sin_cos();
    let (sin_to, cos_to) = to.lat.to_radians().sin_cos();
    let (sin_lon, cos_lon) = eastward.to_radians().sin_cos();
    let (east, north) = (sin_lon * cos_to, cos_from * sin_to - sin_from * cos_to * cos_lon);
    Ok(Some((east.atan2(north).to_degrees() + 360.0) % 360.0))
}

/// The geohash of the cell that holds a point, with a `length` of 1 to 12 characters.
#[transform]
pub fn geohash(lat: f64, lon: f64, length: i64) -> Result<String, String> {
    match length {
        1..=12 => Ok(geohash::encode(Point::new(lat, lon)?, length as usize)),
        _ => Err(format!("length {length} is outside 1 to 12")),
    }
}

/// The ID of the S2 cell that holds a point, at a `level` of 0 to 30. Its 64 bits are read as a
/// signed int, so cells on faces 4 and 5 are negative.
#[transform]
pub fn s2_cell(lat: f64, lon: f64, level: i64) -> Result<i64, String> {
    match level {
        0..=30 => Ok(s2::cell_id(Point::new(lat, lon)?, level as u32) as i64),
        _ => Err(format!("level {level} is outside 0 to 30")),
    }
}

/// Degrees, within ±90 and ±180.
#[derive(Clone, Copy)]
struct Point {
    lat: f64,
    lon: f64,
}

impl Point {
    #[inline(always)]
    fn new(lat: f64, lon: f64) -> Result<Point, String> {
        if lat.abs() <= 90.0 && lon.abs() <= 180.0 {
            Ok(Point { lat, lon })
        } else {
            Point::wrapped(lat, lon)
        }
    }

    /// Longitudes also come as 0 to 360. A latitude out of range is a mistake, often a swap.
    #[cold]
    fn wrapped(lat: f64, lon: f64) -> Result<Point, String> {
        if !(-90.0..=90.0).contains(&lat) {
            return Err(format!("latitude {lat:?} is outside -90 to 90"));
        }
        if !(-360.0..=360.0).contains(&lon) {
            return Err(format!("longitude {lon:?} is outside -360 to 360"));
        }
        Ok(Point { lat, lon: lon - 360.0_f64.copysign(lon) })
    }
}
