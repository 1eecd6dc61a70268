//! A chunk of a table's rows on its way in: as it was given, and as `where` and `derive` leave it.

use std::borrow::Cow;

use skewless_core::plan::{Feature, TablePlan};
use skewless_core::{Batch, Column, Result, Value};

use crate::push_log::Pushes;
use crate::rules::{Identity, Mark, NEVER, RowKind};

/// Runs a table's `where` and `derive`.
pub trait Program: Sync {
    fn plan(&self) -> &TablePlan;

    /// `given` has a column for each of the plan's fields.
    fn run(&self, given: &Batch) -> Result<Computed>;
}

/// The rows that pass `where`, as the table's `stored` plan computes them.
pub struct Computed {
    pub stored: Batch,
    /// Which of the given rows they are, if not all.
    pub kept: Option<Vec<u32>>,
}

/// How rows were pushed. Each column has a row for each of them, or is a constant.
#[derive(Clone, Copy)]
pub struct PushedAs<'a> {
    /// Null for a backfill or a correction.
    pub times: &'a Column,
    /// As [`RowKind::code`] gives them.
    pub kinds: &'a Column,
    /// See [`Mark::follows`].
    pub follows: &'a Column,
}

impl<'a> From<Pushes<'a>> for PushedAs<'a> {
    fn from(Pushes { arrivals, kinds, follows, .. }: Pushes<'a>) -> PushedAs<'a> {
        PushedAs { times: arrivals, kinds, follows }
    }
}

/// Rows that are ready to be added to a table's others.
pub struct Incoming {
    /// As the table's `stored` plan computes them. A row that it didn't compute has no derived values.
    pub stored: Batch,
    /// `None` for a source's rows.
    pub arrivals: Option<Column>,
    /// One for each row, if the table's rows may repeat. Each `order` is a place among the given rows.
    pub marks: Option<Vec<Mark>>,
    /// How many were given.
    pub given: usize,
}

impl From<Batch> for Incoming {
    /// Stored rows of a source, none of which repeats another.
    fn from(stored: Batch) -> Incoming {
        Incoming { given: stored.rows, stored, arrivals: None, marks: None }
    }
}

impl Computed {
    /// A column of the given rows, without those that `where` left out.
    pub fn of_kept<'a>(&self, column: &'a Column) -> Cow<'a, Column> {
        match &self.kept {
            Some(kept) if column.len() > 1 => Cow::Owned(column.take(kept)),
            _ => Cow::Borrowed(column),
        }
    }

    /// Runs a program on the given rows that aren't deletions.
    pub fn of_rows(
        given: &Batch,
        kinds: &Column,
        run: impl FnOnce(&Batch) -> Result<Computed>,
    ) -> Result<Computed> {
        let is_deletion = |kind: Value<'_>| RowKind::of_pushed(kind) == RowKind::Deletion;
        if !kinds.iter().any(is_deletion) {
            return run(given);
        }
        let rows: Vec<_> =
            (0..given.rows as u32).filter(|&row| !is_deletion(kinds.at(row as usize))).collect();
        let Computed { stored, kept } =
            run(&given.take(&rows)).map_err(|error| error.map_row(|row| rows[row] as usize))?;
        let kept = kept.map(|kept| kept.iter().map(|&row| rows[row as usize]).collect());
        Ok(Computed { stored, kept: kept.or(Some(rows)) })
    }
}

impl Incoming {
    /// With marks. Deletions stay in it, and so do the rows that `where` leaves out if they have an
    /// `id`, since identity is settled first.
    pub fn marked(
        plan: &TablePlan,
        identity: &Identity,
        given: &Batch,
        computed: Computed,
        arrivals: Option<PushedAs<'_>>,
    ) -> Result<Incoming> {
        let stamp = plan.shape.known.as_ref().or(plan.shape.time.as_ref());
        let stamp = plan.fields().iter().position(|field| Some(&field.name) == stamp);
        let instant = |value| if let Value::Timestamp(at) = value { at } else { NEVER };
        let mut kept = computed.kept.iter().flatten().enumerate().peekable();
        let (mut marks, mut places, mut buffer) =
            (Vec::with_capacity(given.rows), Vec::new(), Vec::new());
        for row in 0..given.rows {
            let place =
                kept.next_if(|(_, kept)| **kept as usize == row).map(|(place, _)| place as u32);
            let is_left_out = computed.kept.is_some() && place.is_none();
            let kind =
                arrivals.map_or(RowKind::Source, |all| RowKind::of_pushed(all.kinds.at(row)));
            let fields = &(&given.columns[..], row);
            let id = identity.id(fields, &mut buffer)?;
            let names_id = arrivals.is_some_and(|all| all.kinds.at(row) == RowKind::DELETION_BY_ID);
            if is_left_out && id == 0 && (kind != RowKind::Deletion || names_id) {
                continue;
            }
            places.extend(computed.kept.is_some().then_some(place.unwrap_or(u32::MAX)));
            marks.push(Mark {
                kind,
                is_live: arrivals.is_some_and(|all| !all.times.at(row).is_null()),
                is_filtered: is_left_out,
                id,
                values: identity.values(fields, id, &mut buffer)?,
                older_values: identity.older_values(fields, id, &mut buffer)?,
                stamp: stamp.map_or(0, |stamp| instant(given.columns[stamp].at(row))),
                follows: arrivals.map_or(NEVER, |all| instant(all.follows.at(row))),
                order: row as u64,
                ..Mark::PLAIN
            });
        }
        let mut chunk = Incoming { given: given.rows, ..Incoming::from(computed.stored) };
        chunk.arrivals = arrivals.map(|all| all.times.clone());
        if computed.kept.is_some() {
            let rows: Vec<_> = marks.iter().map(|mark| mark.order as u32).collect();
            let fields = given.take(&rows);
            let column = |(feature, computed): (&Feature, &Column)| {
                fields.columns.get(feature.slot).cloned().unwrap_or_else(|| computed.take(&places))
            };
            let columns =
                plan.stored.features.iter().zip(&chunk.stored.columns).map(column).collect();
            chunk.stored = Batch { rows: rows.len(), columns };
            chunk.arrivals =
                chunk.arrivals.map(|all| if all.len() > 1 { all.take(&rows) } else { all });
        }
        Ok(Incoming { marks: Some(marks), ..chunk })
    }
}
