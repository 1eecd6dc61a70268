//! Dates whose year, month and day come in a stated order, such as `1 March 2024, 9:30 PM`.

use std::fmt::Write;

/// The date in ISO 8601. `order` holds the places of the year, the month and the day among the first three words.
pub(crate) fn by_order(text: &str, order: [usize; 3]) -> Option<String> {
    let (mut words, mut rest) = ([""; 3], text);
    for (index, word) in words.iter_mut().enumerate() {
        let ends = |c: char| if index == 2 { !c.is_ascii_digit() } else { !c.is_alphanumeric() };
        (*word, rest) = rest.split_at(rest.find(ends).unwrap_or(rest.len()));
        let gaps: &[char] = if index == 2 { &[' ', ',', 'T'] } else { &[' ', ',', '.', '/', '-'] };
        rest = rest.trim_start_matches(gaps);
    }
    let [year, month, day] = order.map(|place| words[place]);
    let (month, day) = (two_digits(month).or_else(|| month_named(month))?, two_digits(day)?);
    // A year of two digits would leave the century to be guessed.
    let mut iso = (year.len() == 4).then(|| format!("{year}-{month:02}-{day:02}"))?;
    if !rest.is_empty() {
        let (hour, rest) = rest.split_once(':')?;
        let clock_ends = rest.find(|c: char| !c.is_ascii_digit() && !":.".contains(c));
        let (minutes, rest) = rest.split_at(clock_ends.unwrap_or(rest.len()));
        let rest = rest.trim_start().to_ascii_uppercase();
        let (hour, zone) = match (two_digits(hour)?, rest.split_at_checked(2)) {
            (hour @ 1..=12, Some(("AM", zone))) => (hour % 12, zone),
            (hour @ 1..=12, Some(("PM", zone))) => (hour % 12 + 12, zone),
            (hour, _) => (hour, &*rest),
        };
        write!(iso, "T{hour:02}:{minutes}{}", zone.trim_start()).ok()?;
    }
    Some(iso)
}

fn month_named(word: &str) -> Option<u8> {
    let months =
        "january february march april may june july august september october november december";
    let word = word.to_lowercase();
    let mut numbered = months.split(' ').zip(1..);
    numbered.find(|(month, _)| word.len() >= 3 && month.starts_with(&word)).map(|(_, month)| month)
}

fn two_digits(digits: &str) -> Option<u8> {
    digits
        .parse()
        .ok()
        .filter(|_| digits.len() <= 2 && digits.bytes().all(|byte| byte.is_ascii_digit()))
}
