//! Lengths of time, which are read as their seconds.

use super::decimal::Decimal;

const SECOND: i128 = 1_000_000_000;

/// Nanoseconds as the digits of their seconds, so that every unit leads to the same float.
pub(super) fn seconds(nanos: i128) -> String {
    let (sign, nanos) = (if nanos < 0 { "-" } else { "" }, nanos.abs());
    let seconds = format!("{sign}{}.{:09}", nanos / SECOND, nanos % SECOND);
    seconds.trim_end_matches('0').trim_end_matches('.').to_owned()
}

/// The nanoseconds in `00:01:30`, `2 days` or `-1 days +23:58:30.5`, as pandas and PostgreSQL write
/// them. Each part has its own sign.
pub(super) fn parse(text: &str) -> Option<i128> {
    let (days, clock) = match text.split_once(" day") {
        Some((days, rest)) => {
            let clock = rest.strip_prefix('s').unwrap_or(rest);
            (
                days.parse::<i64>().ok()?,
                if clock.is_empty() { "0:00:00" } else { clock.strip_prefix(' ')? },
            )
        }
        None => (0, text),
    };
    let (sign, clock) = clock.strip_prefix('-').map_or((1, clock), |rest| (-1, rest));
    let (hours, rest) = clock.split_once(':')?;
    let (minutes, seconds) = rest.split_once(':')?;
    let minutes = minutes.parse::<u8>().ok().filter(|minutes| *minutes < 60)?;
    let nanos = i128::from(Decimal::parse(seconds)?.floor(9)?);
    let minutes = i128::from(hours.parse::<u32>().ok()?) * 60 + i128::from(minutes);
    let clock = (0..60 * SECOND).contains(&nanos).then_some(minutes * 60 * SECOND + nanos)?;
    Some(i128::from(days) * 86_400 * SECOND + sign * clock)
}

/// The nanoseconds in ISO 8601's `PT90S` or `-P1DT2H30M`, as Arrow and Polars write them. Months
/// have no one length.
pub(super) fn parse_iso(text: &str) -> Option<i128> {
    let (sign, text) = text.strip_prefix('-').map_or((1, text), |rest| (-1, rest));
    let text = text.strip_prefix('P').filter(|text| text.ends_with(['D', 'H', 'M', 'S']))?;
    let (days, mut clock) = text.split_once('T').unwrap_or((text, ""));
    let nanos = |number: &str| {
        let (whole, fraction) = number.split_at(number.find('.').unwrap_or(number.len()));
        let fraction = if fraction.is_empty() { 0 } else { Decimal::parse(fraction)?.floor(9)? };
        Some(i128::from(whole.parse::<u64>().ok()?) * SECOND + i128::from(fraction))
    };
    let mut sum = if days.is_empty() { 0 } else { nanos(days.strip_suffix('D')?)? * 86_400 };
    for (unit, seconds) in [('H', 3600), ('M', 60), ('S', 1)] {
        if let Some((number, rest)) = clock.split_once(unit) {
            (sum, clock) = (sum + nanos(number)? * seconds, rest);
        }
    }
    clock.is_empty().then_some(sign * sum)
}
