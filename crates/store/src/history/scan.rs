//! A table's rows as queries and checks see them: after `where` and `derive`, and without repeats.

use skewless_core::plan::Shape;
use skewless_core::{Batch, Column, Field, Result, Type, Value, key};

use super::group::Entry;
use super::{Gathered, History};
use crate::rules::{FOR_EVER, Mark};

/// The last two fields of a table that has a time: when each row was known, and when it was revised
/// or deleted, if it was.
pub const KNOWN: &str = "_skewless_known";
pub const UNTIL: &str = "_skewless_until";

/// Which versions of an event a scan gives.
#[derive(Clone, Copy, PartialEq)]
pub enum Versions {
    All,
    /// Those that nothing has revised or deleted.
    Current,
}

/// Where a history has a field.
#[derive(Clone, Copy)]
pub(super) enum Origin {
    Key(usize),
    Time,
    Known,
    /// The `known` column, as it was given.
    Stamp,
    Until,
    Column(usize),
}

impl Gathered {
    /// The columns of [`Gathered::scan`]: the keys, the times, the others, and then [`KNOWN`] and [`UNTIL`].
    pub fn fields(shape: &Shape) -> Vec<Field> {
        fields_with_origins(shape).into_iter().map(|(field, _)| field).collect()
    }

    /// Without those two.
    pub fn own_fields(shape: &Shape) -> Vec<Field> {
        let mut fields = Gathered::fields(shape);
        fields.truncate(fields.len() - 2 * usize::from(shape.time.is_some()));
        fields
    }

    /// The longest that a version which has been revised or deleted held after its event's time.
    pub fn longest_until_revised(&self) -> Result<Option<i64>> {
        let mut longest = None;
        self.visit(|_, history| {
            let entries = history.timelines.groups.entries.iter();
            let ends = entries.map(|entry| (entry.time, history.mark(entry).until));
            let lags =
                ends.filter(|(_, until)| *until != FOR_EVER).map(|(time, until)| until - time);
            longest = longest.max(lags.max());
            Ok(())
        })?;
        Ok(longest)
    }

    /// Visits the rows by key and then by time, an order that doesn't depend on the memory budget.
    pub fn scan(
        &self,
        versions: Versions,
        mut visit: impl FnMut(&Batch) -> Result<()>,
    ) -> Result<()> {
        let origins: Vec<_> =
            fields_with_origins(self.shape()).into_iter().map(|(_, origin)| origin).collect();
        self.visit(|_, history| {
            history
                .chunks(versions)
                .try_for_each(|chunk| visit(&history.fields_of(&origins, &chunk)))
        })
    }
}

/// Some of a history's rows, each with its key.
pub(super) type Chunk<'h> = Vec<(&'h [u8], &'h Entry)>;

impl History {
    /// Its rows by key and then by time, a few thousand at a time.
    pub(super) fn chunks(&self, versions: Versions) -> impl Iterator<Item = Chunk<'_>> {
        const CHUNK_ROWS: usize = 8192;
        const CHUNK_BYTES: usize = 8 << 20;
        let groups = &self.timelines.groups;
        let rows_of = move |key| {
            groups.entries[groups.range(key)].iter().map(move |entry| (groups.key(key), entry))
        };
        let mut rows =
            (self.sorted_keys().into_iter().flat_map(rows_of)).filter(move |(_, entry)| {
                versions == Versions::All || self.mark(entry).until == FOR_EVER
            });
        let bytes: usize = self.timelines.columns.iter().map(Column::bytes).sum();
        let most = (CHUNK_BYTES * self.rows() / bytes.max(1)).clamp(1, CHUNK_ROWS);
        std::iter::from_fn(move || {
            Some(Vec::from_iter(rows.by_ref().take(most))).filter(|chunk| !chunk.is_empty())
        })
    }

    pub(super) fn fields_of(&self, origins: &[Origin], rows: &Chunk<'_>) -> Batch {
        let columns = origins.iter().map(|origin| column(self, *origin, rows)).collect();
        Batch { rows: rows.len(), columns }
    }

    pub(super) fn mark(&self, entry: &Entry) -> &Mark {
        self.timelines.marks.get(entry.written as usize).unwrap_or(&Mark::PLAIN)
    }
}

fn column(history: &History, origin: Origin, rows: &[(&[u8], &Entry)]) -> Column {
    let instants = |of: &dyn Fn(&Entry) -> i64| {
        let instant = |at| if at == FOR_EVER { Value::Null } else { Value::Timestamp(at) };
        Column::of(Type::Timestamp, rows.iter().map(|(_, entry)| instant(of(entry))))
    };
    match origin {
        Origin::Key(index) => {
            let types: Vec<_> = history.shape().keys.values().copied().collect();
            Column::of(
                types[index],
                rows.iter().filter_map(|(key, _)| key::parts(key, &types).nth(index)),
            )
        }
        Origin::Time => instants(&|entry| entry.time),
        Origin::Known => instants(&|entry| entry.known),
        Origin::Stamp => instants(&|entry| history.mark(entry).stamp),
        Origin::Until => instants(&|entry| history.mark(entry).until),
        Origin::Column(index) => history.timelines.columns[index]
            .take(&rows.iter().map(|(_, entry)| entry.written).collect::<Vec<_>>()),
    }
}

fn fields_with_origins(shape: &Shape) -> Vec<(Field, Origin)> {
    let instant = |name: &str, origin| (Field::new(name, Type::Timestamp), origin);
    let keys = shape
        .keys
        .iter()
        .enumerate()
        .map(|(at, (name, ty))| (Field::new(name, *ty), Origin::Key(at)));
    let columns = shape.columns.iter().enumerate().filter(|(_, it)| !it.is_of_windows());
    let all = keys
        .chain(shape.time.iter().map(|name| instant(name, Origin::Time)))
        .chain(shape.known.iter().map(|name| instant(name, Origin::Known)))
        .chain(
            columns.map(|(at, column)| (Field::new(&column.name, column.ty), Origin::Column(at))),
        )
        .chain(
            shape
                .time
                .iter()
                .flat_map(|_| [instant(KNOWN, Origin::Known), instant(UNTIL, Origin::Until)]),
        );
    let mut fields: Vec<(Field, Origin)> = Vec::new();
    for (field, origin) in all {
        // The time may be a declared column too.
        if fields.iter().all(|(earlier, _)| earlier.name != field.name) {
            fields.push((field, origin));
        }
    }
    fields
}
