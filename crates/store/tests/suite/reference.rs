//! The time rules as plainly as they can be written: lists, filters and sorts.

use std::collections::BTreeMap;

use skewless_core::Outcome;
use skewless_core::time::SECOND;

use super::cell::Cell;
use super::exact::Rationals;
use super::table::{Answer, Query, Row, Spec, Timing, WindowSpec};

/// A table that takes each row as it comes, and never looks back at how.
pub struct Reference {
    spec: Spec,
    /// As they came.
    versions: Vec<Version>,
    deletions: Vec<Row>,
    /// The pushed rows that would change nothing if their event had other values already.
    may_disagree: Vec<Row>,
    rows_given: usize,
}

struct Version {
    time: i64,
    known: i64,
    until: i64,
    /// Sorts a source's rows before pushed ones.
    written: (bool, usize),
    /// For a row with no `id`, whether its twin has come.
    is_paired: bool,
    row: Row,
}

/// Whether one time is the other, cut to the second.
fn is_same_instant(a: i64, b: i64) -> bool {
    let seconds = |time: i64| {
        [time, time.div_euclid(SECOND) * SECOND, (time + SECOND / 2).div_euclid(SECOND) * SECOND]
    };
    seconds(a).contains(&b) || seconds(b).contains(&a)
}

impl Reference {
    pub fn new(spec: &Spec) -> Reference {
        Reference {
            spec: spec.clone(),
            versions: Vec::new(),
            deletions: Vec::new(),
            may_disagree: Vec::new(),
            rows_given: 0,
        }
    }

    /// Rows that the source has gained. Those of one event count in the order that they were known.
    pub fn add_source(&mut self, rows: &[Row]) {
        let mut rows: Vec<_> = rows.iter().zip(self.rows_given..).collect();
        self.rows_given += rows.len();
        if self.spec.timing == Timing::KnownColumn {
            rows.sort_by_key(|(row, _)| row.known);
        }
        rows.into_iter().for_each(|(row, number)| self.add(row, (false, number)));
        // They are all from before any deletion was made.
        for deletion in self.deletions.clone() {
            self.withdraw(&deletion, |version| !version.written.0);
        }
    }

    pub fn push(&mut self, row: &Row) {
        self.rows_given += 1;
        if row.is_deletion {
            self.withdraw(row, |_| true);
            self.deletions.push(row.clone());
        } else {
            let may_disagree = row.arrival.is_none() || self.spec.timing == Timing::KnownColumn;
            self.may_disagree.extend(may_disagree.then(|| row.clone()));
            self.add(row, (true, self.rows_given));
        }
    }

    fn id<'r>(spec: &Spec, row: &'r Row) -> &'r Cell {
        spec.id.map_or(&Cell::Null, |id| &row.values[spec.column(id).unwrap()])
    }

    fn withdraw(&mut self, deletion: &Row, is_reached: impl Fn(&Version) -> bool) {
        let id = Reference::id(&self.spec, deletion);
        for version in
            self.versions.iter_mut().filter(|it| it.row.key == deletion.key && is_reached(it))
        {
            if *id == Cell::Null || id == Reference::id(&self.spec, &version.row) {
                version.until = version.until.min(deletion.arrival.unwrap_or(i64::MIN));
            }
        }
    }

    fn add(&mut self, row: &Row, written: (bool, usize)) {
        let spec = &self.spec;
        let Some(time) = (if spec.timing == Timing::Static { Some(0) } else { row.time }) else {
            return;
        };
        let known = match spec.timing {
            Timing::KnownColumn => row.known,
            Timing::Delay(delay) => Some(time + delay * SECOND),
            Timing::Static | Timing::OwnTime => Some(time),
        };
        let Some(known) = known.filter(|_| !row.key.contains(&Cell::Null)) else { return };
        let known = known.max(row.arrival.unwrap_or(i64::MIN));
        let mut new =
            Version { time, known, until: i64::MAX, written, is_paired: false, row: row.clone() };
        let id = Reference::id(spec, row);
        let is_alike = |it: &&mut Version| {
            it.row.key == row.key
                && Reference::id(spec, &it.row) == id
                && is_same_instant(it.time, time)
        };
        let mut earlier: Vec<_> = self.versions.iter_mut().filter(is_alike).collect();
        if *id == Cell::Null {
            let is_twin = |it: &&mut &mut Version| {
                let (live, source) = if written.0 { (&new, &***it) } else { (&***it, &new) };
                live.row.arrival.is_some()
                    && !source.written.0
                    && !it.is_paired
                    && it.row.values == row.values
            };
            match earlier.iter_mut().find(is_twin) {
                Some(twin) => twin.is_paired = true,
                None => self.versions.push(new),
            }
            return;
        }
        if let Some(first) = earlier.first() {
            new.time = first.time;
            let is_before = |a: &Row, b: &Row| {
                spec.timing == Timing::KnownColumn
                    && a.known < b.known
                    && !is_same_instant(a.known.unwrap(), b.known.unwrap())
            };
            let is_restated = earlier.iter().all(|it| is_before(&it.row, row));
            let is_overtaken = earlier.iter().any(|it| is_before(row, &it.row));
            let is_repeat = !is_restated && earlier.iter().any(|it| it.row.values == row.values);
            let is_later = earlier.iter().all(|it| it.known < known);
            if row.is_correction {
                new.known = earlier.iter().map(|it| it.known).min().unwrap();
                earlier.iter_mut().for_each(|it| it.until = i64::MIN);
            } else if is_repeat || is_overtaken || !(is_later || row.arrival.is_some()) {
                return;
            }
            earlier.iter_mut().for_each(|it| it.until = it.until.min(known));
        }
        self.versions.push(new);
    }

    /// The key that lookups find a version by.
    fn key<'v>(&self, version: &'v Version) -> &'v [Cell] {
        match self.spec.view {
            Some(key) => std::slice::from_ref(&version.row.values[self.spec.column(key).unwrap()]),
            None => &version.row.key,
        }
    }

    fn shown(&self) -> impl Iterator<Item = &Version> {
        self.versions.iter().filter(|it| it.known < it.until && !self.key(it).contains(&Cell::Null))
    }

    /// How many versions hold at some time.
    pub fn rows(&self) -> usize {
        self.shown().count()
    }

    /// Whether an online table may not refuse this query.
    pub fn is_owed(&self, (key, t): &Query) -> bool {
        let newest = self.versions.iter().map(|version| version.time).max();
        let (Some(keep), Some(newest)) = (self.spec.keep, newest) else { return true };
        let horizon = newest - keep * SECOND;
        // A push can end the last row that a key kept, and so lay bare one that was dropped.
        let found = self.known(key, *t).first().map(|version| version.time);
        let was_last = |lost: &Version| {
            self.key(lost) == key
                && found.is_none_or(|found| found <= lost.time)
                && lost.time < horizon
                && lost.until <= *t
        };
        // So can one that ends one of its newest few.
        let counts_rows = self.spec.windows.iter().any(|window| window.over == 0);
        let was_among_newest = |lost: &Version| {
            counts_rows && self.key(lost) == key && lost.time < horizon && lost.until <= *t
        };
        // A view can't settle one whose event its parent may have dropped.
        let view_key =
            self.spec.view.and_then(|key| self.spec.column(key)).filter(|_| self.spec.id.is_some());
        let is_unsettled = |row: &Row| {
            view_key.is_some_and(|at| row.values[at] == key[0]) && row.time < Some(horizon)
        };
        *t >= horizon
            && !self.may_disagree.iter().any(is_unsettled)
            && !self.versions.iter().any(|lost| was_last(lost) || was_among_newest(lost))
    }

    /// Newest first.
    fn known(&self, key: &[Cell], t: i64) -> Vec<&Version> {
        let latest = if self.spec.timing == Timing::OwnTime { t - 1 } else { t };
        let holds = |it: &&Version| {
            it.time <= latest && it.known <= t && t < it.until && self.key(it) == key
        };
        let mut known: Vec<_> = self.shown().filter(holds).collect();
        known.sort_by_key(|it| std::cmp::Reverse((it.time, it.known, it.written)));
        known
    }

    pub fn answer(&self, (key, t): &Query) -> Answer {
        let known = self.known(key, *t);
        let outcome = match (known.first(), self.spec.ttl) {
            (None, _) => Outcome::Missing,
            (Some(event), Some(ttl)) if t - event.time > ttl * SECOND => Outcome::Expired,
            _ => Outcome::Found,
        };
        let found = known.first().filter(|_| outcome == Outcome::Found);
        let nulls = vec![Cell::Null; self.spec.columns.len()];
        let mut cells = found.map_or(nulls, |event| event.row.values.clone());
        if self.spec.timing != Timing::Static {
            cells.push(found.map_or(Cell::Null, |event| Cell::Time(event.time)));
        }
        for window in &self.spec.windows {
            let end = t - window.offset * SECOND;
            let column = self.spec.column(window.column);
            let is_true = |event: &Version| {
                event.row.values[self.spec.column("b").unwrap()] == Cell::Bool(true)
            };
            let (times, values): (Vec<_>, Vec<_>) = known
                .iter()
                .filter(|event| {
                    event.time < end
                        && (window.over == 0 || end - window.over * SECOND <= event.time)
                })
                .filter(|event| !window.is_filtered || is_true(event))
                .take(window.rows.unwrap_or(usize::MAX))
                .map(|event| {
                    (
                        event.time,
                        column.map_or(&Cell::Bool(true), |column| &event.row.values[column]),
                    )
                })
                .filter(|(_, value)| window.keeps_nulls || **value != Cell::Null)
                .unzip();
            cells.push(match window.half_life {
                Some(half_life) => {
                    let weight =
                        |time: &i64| (-((t - time) as f64) / (half_life * SECOND) as f64).exp2();
                    decayed(window.function, &values, &Vec::from_iter(times.iter().map(weight)))
                }
                None => aggregate(window, &values),
            });
        }
        Answer { outcome, cells }
    }
}

/// The values are newest first, and none is null.
fn aggregate(window: &WindowSpec, values: &[&Cell]) -> Cell {
    let numbers = || values.iter().map(|value| value.scalar().number().unwrap());
    let infinity = || numbers().filter(|x| x.is_infinite()).reduce(|a, b| a + b);
    let sum = || infinity().unwrap_or_else(|| Rationals::new(values).sum());
    let unsigned_zero = |&value: &&Cell| match value {
        Cell::Float(x) if x.0 == 0.0 => Cell::float(0.0),
        _ => value.clone(),
    };
    let mut counts = BTreeMap::<Cell, usize>::new();
    if matches!(window.function, "distinct" | "mode") {
        values.iter().for_each(|value| *counts.entry(unsigned_zero(value)).or_default() += 1);
    }
    match window.function {
        "count" => Cell::Int(values.len() as i64),
        "distinct" => Cell::Int(counts.len() as i64),
        "list" => {
            let newest = values.iter().take(window.limit.unwrap_or(usize::MAX));
            Cell::List(newest.copied().cloned().collect())
        }
        _ if values.is_empty() => Cell::Null,
        "mode" => counts.into_iter().min_by_key(|(_, count)| std::cmp::Reverse(*count)).unwrap().0,
        "first" => values[values.len() - 1].clone(),
        "last" => values[0].clone(),
        "min" => values.iter().copied().min().unwrap().clone(),
        "max" => values.iter().copied().max().unwrap().clone(),
        "sum" if matches!(values[0], Cell::Float(_)) => Cell::float(sum()),
        "sum" => {
            let whole = |value: &&Cell| match value {
                Cell::Int(x) => i128::from(*x),
                _ => i128::from(**value == Cell::Bool(true)),
            };
            Cell::Int(values.iter().map(whole).sum::<i128>().try_into().unwrap())
        }
        "avg" => Cell::float(sum() / values.len() as f64),
        "stddev" if values.len() == 1 || infinity().is_some() => Cell::Null,
        "stddev" => Cell::float(Rationals::new(values).deviation()),
        "quantile" => Cell::float(quantile(numbers().collect(), window.q.unwrap())),
        other => panic!("there is no function {other}"),
    }
}

fn decayed(function: &str, values: &[&Cell], weights: &[f64]) -> Cell {
    let weighted =
        values.iter().zip(weights).map(|(value, weight)| value.scalar().number().unwrap() * weight);
    let (sum, weight) = (weighted.sum::<f64>(), weights.iter().sum::<f64>());
    match function {
        "count" => Cell::float(weight),
        _ if values.is_empty() => Cell::Null,
        "sum" => Cell::float(sum),
        _ => Cell::float(sum / weight),
    }
}

fn quantile(mut numbers: Vec<f64>, q: f64) -> f64 {
    numbers.sort_by(f64::total_cmp);
    let position = q * (numbers.len() - 1) as f64;
    let (below, above) = (numbers[position.floor() as usize], numbers[position.ceil() as usize]);
    if below == above {
        below
    } else if below.is_infinite() || above.is_infinite() {
        below + above
    } else {
        below + (above - below) * position.fract()
    }
}
