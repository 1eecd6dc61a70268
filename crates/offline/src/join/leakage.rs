//! What a join's rows show about data leakage: whether they are a table's own events, and see themselves.

use std::collections::BTreeMap;

use skewless_core::plan::{Lookup, Plan};
use skewless_core::time::Duration;
use skewless_core::{Error, OwnRows, Result, format};
use skewless_model::Run;
use skewless_model::bundle::Shares;

/// What fewer rows than this have in common may be chance.
pub(crate) const MIN_ROWS_FOR_EVIDENCE: usize = 100;

/// How each of a plan's lookups fared, in the plan's order.
#[derive(Clone, Default)]
pub struct LookupCounts(Vec<Shares>);

impl LookupCounts {
    pub fn of(plan: &Plan, run: &Run) -> LookupCounts {
        LookupCounts((0..plan.lookups.len()).map(|lookup| Shares::of(run, lookup)).collect())
    }

    pub fn merge(&mut self, other: LookupCounts) {
        self.0.resize(other.0.len(), Shares::default());
        self.0.iter_mut().zip(other.0).for_each(|(shares, more)| shares.merge(more));
    }

    pub fn by_alias(&self, plan: &Plan) -> BTreeMap<String, Shares> {
        // A list key is several questions to a row.
        let of_rows =
            |shares: &Shares| Shares { same_time: shares.same_time.min(shares.rows()), ..*shares };
        self.lookups(plan).map(|(lookup, shares)| (lookup.alias.clone(), of_rows(shares))).collect()
    }

    fn lookups<'a>(&'a self, plan: &'a Plan) -> impl Iterator<Item = (&'a Lookup, &'a Shares)> {
        plan.lookups.iter().zip(&self.0).filter(|(lookup, _)| lookup.ahead.is_none())
    }

    fn outcomes<'a>(&'a self, plan: &'a Plan) -> impl Iterator<Item = (&'a Lookup, &'a Shares)> {
        plan.lookups.iter().zip(&self.0).filter(|(lookup, _)| lookup.ahead.is_some())
    }

    /// Rows mature in the order of their times, so the slowest outcome's include the others'.
    pub fn immature(&self, plan: &Plan) -> usize {
        self.outcomes(plan).map(|(_, shares)| shares.expired).max().unwrap_or(0)
    }

    /// Fails if the rows see their own events, in a table that doesn't say when its rows are known.
    pub fn refuse_leaks(&self, plan: &Plan) -> Result<()> {
        self.outcomes(plan).try_for_each(|(outcome, shares)| refuse_own_time(outcome, shares))?;
        let mut unstated = self.lookups(plan).filter(|(lookup, _)| !lookup.says_when_known());
        unstated.try_for_each(|(lookup, shares)| refuse_leak(lookup, shares))
    }

    /// Logs each lookup's counts, and warns of one that found nothing.
    pub(super) fn report(&self, plan: &Plan) {
        for (Lookup { alias, table, .. }, shares) in self.outcomes(plan) {
            if shares.found == 0 && shares.missing > 1 {
                let rows = format::count(shares.missing, "mature row");
                tracing::warn!(
                    "outcome `{alias}` found nothing in table `{table}`, for {rows}: check that the keys match"
                );
            }
        }
        for (lookup, shares) in self.lookups(plan) {
            let Shares { found, missing, expired, same_time, .. } = shares;
            tracing::debug!(
                "lookup `{}`: {found} found, {missing} missing, {expired} expired; {same_time} with a table row at exactly their time",
                lookup.alias
            );
            // A lone row's miss says nothing about the lookup.
            if *found > 0 || shares.rows() < 2 {
                continue;
            }
            let advice = match (shares.expired > 0, lookup.is_timed()) {
                (true, _) => "its keys match, but their rows are older than the `ttl`",
                (false, true) => "check that the keys match, and that the table has earlier rows",
                (false, false) => "check that the keys match",
            };
            tracing::warn!(
                "lookup `{}` found nothing in table `{}`, for {}: {advice}",
                lookup.alias,
                lookup.table,
                format::count(shares.rows(), "row")
            );
        }
    }
}

/// Such a row may be the event itself, or its outcome with no time of its own. It is most rows that
/// count, or for a rare outcome most of those that have one.
fn refuse_own_time(
    outcome: &Lookup,
    &Shares { asked, found, own_rows, .. }: &Shares,
) -> Result<()> {
    let (own, Lookup { alias, table, .. }) = (own_rows.same_event, outcome);
    let (of, is_stated) =
        (format::count(asked, "row"), outcome.ahead.is_some_and(|it| it.states_inclusive));
    let (rows, when) = match own_rows.sees_own_day {
        _ if is_stated => return Ok(()),
        _ if 2 * own > asked || own > found.max(1) => (own, "at their very time"),
        // Without these, over one outcome in twenty would be lost.
        same_day if 20 * same_day > found => (same_day, "that is dated their own day"),
        _ => return Ok(()),
    };
    let rows = format::count(rows, "row");
    Err(Error::definition(format!("outcome `{alias}`: of {of}, {rows} have a row of table `{table}` {when}"))
        .hint("state inclusive = true if such a row is the outcome, or inclusive = false if it is the event itself, or came before"))
}

fn refuse_leak(lookup: &Lookup, &Shares { asked, own_rows, .. }: &Shares) -> Result<()> {
    let sees_own_day = own_rows.sees_own_day;
    let refuse = |rows: usize, what: &str, hint: &str| {
        let (table, of) = (&lookup.table, format::count(asked, "row"));
        let rows = format::count(rows, "row");
        let message = format!("of {of}, {rows} would see a row of table `{table}` {what}");
        Err(Error::definition(message).hint(format!("to table `{table}`, add {hint}")))
    };
    if let Some(rows) = see_themselves(own_rows, asked) {
        return refuse(
            rows,
            "whose time is their own but for a cut or rounding to the millisecond or second, so an event would see itself",
            "delay = \"1s\"; or, if those are other events and known at once, a `delay` of \"0s\"",
        );
    }
    if asked >= MIN_ROWS_FOR_EVIDENCE && 2 * sees_own_day > asked {
        return refuse(
            sees_own_day,
            "that is stamped with the start of their own day, so a daily total would leak the day",
            "the span that each row sums up, as in delay = \"1d\"; or, if its rows are known from midnight, a `delay` of \"0s\"",
        );
    }
    // Where the table's rows have nothing to do with these, the control counts about as many.
    let counts = own_rows.sees_own_period.into_iter().zip(own_rows.period_control);
    let mut periods = OwnRows::PERIODS.into_iter().zip(counts);
    let is_beyond_chance =
        |(own, control): (usize, usize)| own >= MIN_ROWS_FOR_EVIDENCE && own > 3 * control;
    match periods.rfind(|(_, counts)| is_beyond_chance(*counts)) {
        Some(((period, length), (rows, _))) => refuse(
            rows,
            &format!(
                "that is stamped with the start of their own {period}, far more than chance explains, so its rows seem to hold the events themselves"
            ),
            &format!(
                "the span that each row stands for, as in delay = \"{}\"; or, if its rows are known from their very time, a `delay` of \"0s\"",
                Duration(length)
            ),
        ),
        None => Ok(()),
    }
}

/// How many of the rows asked about see their own events, if it is plain that they do.
fn see_themselves(own_rows: OwnRows, asked: usize) -> Option<usize> {
    let OwnRows { sees_cut, sees_unrounded, near_miss, control, .. } = own_rows;
    // Rounding goes both ways, so about as many rows miss their own event as see it.
    let seeing = sees_cut + if 3 * near_miss >= sees_unrounded { sees_unrounded } else { 0 };
    let were_rounded = seeing >= 10 && 2 * (seeing + near_miss) > asked && 4 * seeing > asked;
    // A table of rare events, such as frauds, gives away the label with few rows.
    let is_beyond_chance = seeing >= MIN_ROWS_FOR_EVIDENCE && seeing > 10 * control;
    let are_most = sees_cut > 1 && 2 * sees_cut > asked;
    (are_most || were_rounded || is_beyond_chance).then_some(seeing)
}
