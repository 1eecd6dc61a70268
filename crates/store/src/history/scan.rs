//! A table's rows as queries and checks see them: after `where` and `derive`, and without repeats.

use skewless_core::plan::Shape;
use skewless_core::{Batch, Column, Field, Result, Type, Value, key};

use super::group::Entry;
use super::{Gathered, History};

/// The last field of a table that has a time: when each row was known.
pub const KNOWN: &str = "_skewless_known";

#[derive(Clone, Copy)]
enum Origin {
    Key(usize),
    Time,
    Known,
    Column(usize),
}

impl Gathered {
    /// The columns of [`Gathered::scan`]: the keys, the times, the others, and then [`KNOWN`].
    pub fn fields(shape: &Shape) -> Vec<Field> {
        fields_with_origins(shape).into_iter().map(|(field, _)| field).collect()
    }

    /// Visits the rows by key and then by time, an order that doesn't depend on the memory budget.
    pub fn scan(&self, mut visit: impl FnMut(&Batch) -> Result<()>) -> Result<()> {
        const CHUNK_ROWS: usize = 8192;
        const CHUNK_BYTES: usize = 8 << 20;
        let origins: Vec<_> =
            fields_with_origins(self.shape()).into_iter().map(|(_, origin)| origin).collect();
        self.visit(|_, history| {
            let groups = &history.timelines.groups;
            let rows_of = |key| {
                groups.entries[groups.range(key)].iter().map(move |entry| (groups.key(key), entry))
            };
            let mut rows = history.sorted_keys().into_iter().flat_map(rows_of);
            let bytes: usize = history.timelines.columns.iter().map(Column::bytes).sum();
            let most = (CHUNK_BYTES * history.rows() / bytes.max(1)).clamp(1, CHUNK_ROWS);
            loop {
                let chunk: Vec<_> = rows.by_ref().take(most).collect();
                if chunk.is_empty() {
                    return Ok(());
                }
                let columns =
                    origins.iter().map(|origin| column(history, *origin, &chunk)).collect();
                visit(&Batch { rows: chunk.len(), columns })?;
            }
        })
    }
}

fn column(history: &History, origin: Origin, rows: &[(&[u8], &Entry)]) -> Column {
    let instants = |of: fn(&Entry) -> i64| {
        Column::of(Type::Timestamp, rows.iter().map(|(_, entry)| Value::Timestamp(of(entry))))
    };
    match origin {
        Origin::Key(index) => {
            let types: Vec<_> = history.shape().keys.values().copied().collect();
            Column::of(
                types[index],
                rows.iter().filter_map(|(key, _)| key::parts(key, &types).nth(index)),
            )
        }
        Origin::Time => instants(|entry| entry.time),
        Origin::Known => instants(|entry| entry.known),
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
    let columns = shape.columns.iter().enumerate();
    let all = keys
        .chain(shape.time.iter().map(|name| instant(name, Origin::Time)))
        .chain(shape.known.iter().map(|name| instant(name, Origin::Known)))
        .chain(
            columns.map(|(at, column)| (Field::new(&column.name, column.ty), Origin::Column(at))),
        )
        .chain(shape.time.iter().map(|_| instant(KNOWN, Origin::Known)));
    let mut fields: Vec<(Field, Origin)> = Vec::new();
    for (field, origin) in all {
        // The time may be a declared column too.
        if fields.iter().all(|(earlier, _)| earlier.name != field.name) {
            fields.push((field, origin));
        }
    }
    fields
}
