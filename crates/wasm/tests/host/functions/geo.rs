use std::f64::consts::PI;

use crate::support::{Caller, assert_near, assert_says, column, one};

/// Two points, their distance and the bearing, from GeographicLib 2.1 on the same sphere.
const ROUTES: [([f64; 4], f64, f64); 7] = [
    ([45.7597, 4.8422, 48.8567, 2.3508], 392.21725955939945, 332.2983574086095),
    ([40.71277, -74.005974, 37.77493, -122.41942], 4129.095194142074, 281.66979019912515),
    ([-33.8688, 151.2093, 21.3069, -157.8583], 8166.114066077227, 48.99362449808196),
    ([51.5, -0.1, 51.5, -0.10001], 0.000692205649674418, 270.0000039130408),
    ([89.9, 10.0, -89.0, -100.0], 19907.215381931575, 284.44333748259),
    ([0.0, 179.5, 0.0, -179.5], 111.1950802335329, 90.0),
    ([10.0, 20.0, -5.0, 20.0], 1667.9262035029938, 180.0),
];

/// A point, its geohash from pygeohash 3.5, and its S2 cells at levels 30 and 11 from s2sphere 0.2.
/// Every face of the cube is here.
const CELLS: [(f64, f64, &str, u64, u64); 11] = [
    (10.0, 20.0, "s3y0zh7w1z0g", 0x11282087039e7fc7, 0x112820c000000000),
    (-20.5, 100.25, "qhr73hpff71b", 0x2f2994a88c64aed7, 0x2f2994c000000000),
    (80.0, -30.0, "gq4xj7d9v2fs", 0x4f989d15582e4b7b, 0x4f989d4000000000),
    (5.0, -170.0, "80zh7w1z0gs3", 0x7af52ca3735b17cf, 0x7af52cc000000000),
    (40.71277, -74.005974, "dr5regw3pf6h", 0x89c25a220cfc5c7f, 0x89c25a4000000000),
    (-70.0, 45.0, "j581b0bh2n0p", 0xb111050414155105, 0xb111054000000000),
    (0.0, 0.0, "s00000000000", 0x1000000000000001, 0x1000004000000000),
    (90.0, 0.0, "upbpbpbpbpbp", 0x5000000000000001, 0x5000004000000000),
    (-90.0, 0.0, "h00000000000", 0xb000000000000001, 0xb000004000000000),
    (0.0, 180.0, "xbpbpbpbpbpb", 0x6fffffffffffffff, 0x6fffffc000000000),
    (-33.8688, 151.2093, "r3gx2f77bn44", 0x6b12ae3ff6290055, 0x6b12ae4000000000),
];

#[test]
fn distances_and_bearings_match_geographiclib() {
    let mut geo = Caller::standard("geo");
    for (points, km, degrees) in ROUTES {
        assert_near(geo.call("haversine_km", &points.map(one)), km, 1e-8);
        assert_near(geo.call("bearing_deg", &points.map(one)), degrees, 1e-7);
    }
}

#[test]
fn opposite_points_are_half_a_circumference_apart() {
    let mut geo = Caller::standard("geo");
    for lat in (0..=900).map(|tenths| f64::from(tenths) / 10.0) {
        let points = [lat, -60.0, -lat, 120.0].map(one);
        assert_near(geo.call("haversine_km", &points), PI * 6371.0088, 1e-3);
    }
}

#[test]
fn one_place_has_no_distance_and_no_bearing() {
    let mut geo = Caller::standard("geo");
    for points in [[1.0, 2.0, 1.0, 2.0], [5.0, 180.0, 5.0, -180.0], [90.0, 10.0, 90.0, 70.0]] {
        assert_near(geo.call("haversine_km", &points.map(one)), 0.0, 1e-9);
        geo.expect("bearing_deg", &points.map(one), one(None::<f64>));
    }
}

#[test]
fn a_bearing_just_west_of_north_stays_under_360() {
    Caller::standard("geo").expect("bearing_deg", &[0.0, 0.0, 1.0, -1e-20].map(one), one(0.0));
}

#[test]
fn cells_match_published_vectors() {
    let mut geo = Caller::standard("geo");
    // The two examples that descriptions of the geohash use.
    geo.expect("geohash", &[one(57.64911), one(10.40744), one(11)], one("u4pruydqqvj"));
    geo.expect("geohash", &[one(42.6), one(-5.6), column([5, 1])], column(["ezs42", "e"]));
    // From the tests of the S2 library for Go.
    for (lat, lon, id) in [
        (49.703498679, 11.770681595, 0x47a1cbd595522b39),
        (55.685376759, 12.588490937, 0x46525318b63be0f9),
        (45.486546517, -93.449700022, 0x52b30b71698e729d),
    ] {
        geo.expect("s2_cell", &[one(lat), one(lon), one(30)], one(id));
    }
}

#[test]
fn cells_match_other_libraries() {
    let mut geo = Caller::standard("geo");
    for (lat, lon, geohash, leaf, parent) in CELLS {
        geo.expect("geohash", &[one(lat), one(lon), one(12)], one(geohash));
        let face = leaf >> 61 << 61 | 1 << 60;
        let ids = column([leaf, parent, face].map(u64::cast_signed));
        geo.expect("s2_cell", &[one(lat), one(lon), column([30, 11, 0])], ids);
    }
}

#[test]
fn longitudes_may_run_to_360() {
    let args = [one(42.6), column([354.4, -5.6]), one(5)];
    Caller::standard("geo").expect("geohash", &args, column(["ezs42"; 2]));
}

#[test]
fn arguments_out_of_range_are_errors() {
    let mut geo = Caller::standard("geo");
    assert_eq!(
        geo.error("haversine_km", &[column([1.0, -122.5]), one(0.0), one(0.0), one(0.0)]),
        "row 2: transform `haversine_km` failed: latitude -122.5 is outside -90 to 90"
    );
    let endless = [0.0, 0.0, 0.0, f64::INFINITY].map(one);
    assert_says(&geo.error("bearing_deg", &endless), "longitude inf is outside -360 to 360");
    for (function, bad, says) in [
        ("geohash", 0, "length 0 is outside 1 to 12"),
        ("geohash", 13, "length 13 is outside 1 to 12"),
        ("s2_cell", -1, "level -1 is outside 0 to 30"),
        ("s2_cell", 31, "level 31 is outside 0 to 30"),
    ] {
        assert_says(&geo.error(function, &[one(0.0), one(0.0), one(bad)]), says);
    }
}
