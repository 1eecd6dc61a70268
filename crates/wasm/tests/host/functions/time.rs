use crate::support::{Caller, Time, assert_says, column, one};

/// A time and a zone, with the hour, day of the week and month there, from Python's zoneinfo.
const LOCAL: [(i64, &str, i64, i64, i64); 19] = [
    (1_647_154_799_999_999, "America/New_York", 1, 7, 3), // 2022-03-13T06:59:59.999999
    (1_647_154_800_000_000, "America/New_York", 3, 7, 3), // 2022-03-13T07:00:00
    (1_667_714_399_000_000, "America/New_York", 1, 7, 11), // 2022-11-06T05:59:59
    (1_667_714_400_000_000, "America/New_York", 1, 7, 11), // 2022-11-06T06:00:00
    (1_672_511_399_000_000, "Asia/Kolkata", 23, 6, 12),   // 2022-12-31T18:29:59
    (1_672_511_400_000_000, "Asia/Kolkata", 0, 7, 1),     // 2022-12-31T18:30:00
    (1_709_230_500_000_000, "Asia/Kathmandu", 0, 5, 3),   // 2024-02-29T18:15:00
    (1_325_239_199_000_000, "Pacific/Apia", 23, 4, 12),   // 2011-12-30T09:59:59
    (1_325_239_200_000_000, "Pacific/Apia", 0, 6, 12),    // 2011-12-30T10:00:00
    (1_696_087_800_000_000, "Australia/Lord_Howe", 2, 7, 10), // 2023-09-30T15:30:00
    (1_673_825_400_000_000, "Europe/Dublin", 23, 7, 1),   // 2023-01-15T23:30:00
    (1_689_550_200_000_000, "Europe/Dublin", 0, 1, 7),    // 2023-07-16T23:30:00
    (-1, "UTC", 23, 3, 12),                               // 1969-12-31T23:59:59.999999
    (0, "UTC", 0, 4, 1),                                  // 1970-01-01T00:00:00
    (-806_895_000_000_000, "Europe/London", 0, 3, 6),     // 1944-06-06T22:30:00
    (4_118_356_799_000_000, "US/Eastern", 23, 6, 7),      // 2100-07-04T03:59:59
    (1_671_753_600_000_000, "Etc/GMT+5", 19, 4, 12),      // 2022-12-23T00:00:00
    (-62_135_596_800_000_000, "Asia/Tokyo", 9, 1, 1),     // 0001-01-01T00:00:00
    (253_402_300_799_999_999, "America/Los_Angeles", 15, 5, 12), // 9999-12-31T23:59:59.999999
];

#[test]
fn calendar_fields_match_the_tz_database() {
    let mut time = Caller::standard("time");
    let args = [column(LOCAL.map(|row| Time(row.0))), column(LOCAL.map(|row| row.1))];
    time.expect("hour", &args, column(LOCAL.map(|row| row.2)));
    time.expect("day_of_week", &args, column(LOCAL.map(|row| row.3)));
    time.expect("month", &args, column(LOCAL.map(|row| row.4)));
    time.expect("is_weekend", &args, column(LOCAL.map(|row| [6, 7].contains(&row.3))));
}

#[test]
fn a_zone_may_be_in_any_case() {
    let zones = column(["asia/tokyo", "utc", "ASIA/TOKYO"]);
    Caller::standard("time").expect("hour", &[one(Time(0)), zones], column([9, 0, 9]));
}

#[test]
fn an_unknown_zone_is_named() {
    let error =
        Caller::standard("time").error("hour", &[one(Time(0)), column(["UTC", "Mars/Gale"])]);
    assert_says(&error, "row 2: transform `hour` failed: unknown time zone `Mars/Gale`");
}

#[test]
fn seconds_between_keeps_the_sign_and_the_fraction() {
    let args = [one(Time(1_000_000)), column([3_500_000, 999_999, 86_401_000_000].map(Time))];
    Caller::standard("time").expect("seconds_between", &args, column([2.5, -0.000001, 86_400.0]));
}
