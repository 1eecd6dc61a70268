//! `retain`: how long history keeps a table's pushed rows and snapshots.
//!
//! Before any row goes, an empty file `.retained/TABLE.TIME` says that those before TIME may be gone.
//! So a row that needs them is refused even if `retain` is raised later.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use skewless_core::plan::{Lookup, Plan};
use skewless_core::{Batch, Error, Field, Read, Result, Value, time};
use skewless_io::{RowFilter, storage, write_atomically};
use skewless_registry::{Paths, Registry};
use skewless_store::RowKind;
use skewless_store::push_log::{KIND, PushLog};

use crate::snapshots;

const FOLDER: &str = ".retained";
/// Rows go in so many steps during one `retain`, since each step rewrites files.
const STEPS: i64 = 16;

/// By stored table: the time before which rows may be gone, and the files that say so.
fn floors(paths: &Paths) -> Result<BTreeMap<String, (i64, Vec<PathBuf>)>> {
    let mut floors = BTreeMap::new();
    for storage::Entry { path, .. } in storage::list_shallow(&paths.history()?.join(FOLDER))? {
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let Some((table, Ok(at))) = name.rsplit_once('.').map(|(table, at)| (table, at.parse()))
        else {
            continue;
        };
        let (floor, files): &mut (i64, Vec<_>) =
            floors.entry(table.to_owned()).or_insert((at, Vec::new()));
        *floor = at.max(*floor);
        files.push(path);
    }
    Ok(floors)
}

/// The time before which a table's rows are now due to go.
pub(crate) fn due(retain: i64) -> i64 {
    let oldest = time::now() - retain;
    oldest - oldest.rem_euclid((retain / STEPS).max(1))
}

/// Removes a table's pushed rows and snapshots from before `floor`.
pub(crate) fn expire(paths: &Paths, table: &str, time: &Field, floor: i64) -> Result<()> {
    let (noted, earlier) = floors(paths)?.remove(table).unwrap_or((i64::MIN, Vec::new()));
    if noted < floor {
        let name = format!("{table}.{floor}");
        write_atomically(&paths.history_for_writing()?.join(FOLDER).join(name), &[])?;
        storage::remove_all(earlier.iter().map(PathBuf::as_path))?;
    }
    PushLog::new(&paths.history()?, table).remove_rows(&Expired { time, floor })?;
    let snapshots = storage::list(&snapshots::folder(paths)?.join(table))?;
    let timed = snapshots.iter().filter_map(|it| Some((snapshots::time_of(&it.path)?, &*it.path)));
    // The newest says which snapshot is due next.
    let floor = timed.clone().map(|(as_of, _)| as_of).max().map_or(floor, |last| last.min(floor));
    storage::remove_all(timed.filter(|(as_of, _)| *as_of < floor).map(|(_, path)| path))
}

struct Expired<'a> {
    time: &'a Field,
    floor: i64,
}

impl RowFilter for Expired<'_> {
    fn may_drop(&self, times: &BTreeMap<String, (i64, i64)>) -> bool {
        self.time.names().filter_map(|name| times.get(name)).any(|(least, _)| *least < self.floor)
    }

    fn fields(&self, _: &Path, columns: &[Field]) -> Result<Option<Vec<Field>>> {
        let time = columns.iter().find(|it| self.time.names().any(|name| name == it.name));
        let kind = columns.iter().find(|it| it.name == KIND);
        Ok(time.map(|time| [time].into_iter().chain(kind).cloned().collect()))
    }

    /// A deletion stays, or the source's rows that it withdrew would come back.
    fn kept(&self, _: &[Field], Batch { rows, columns }: &Batch) -> Option<Vec<u32>> {
        let stays = |&row: &u32| {
            let kind = columns.get(1).map(|kinds| RowKind::of_pushed(kinds.at(row as usize)));
            kind == Some(RowKind::Deletion)
                || !matches!(columns[0].at(row as usize), Value::Timestamp(at) if at < self.floor)
        };
        Some(Vec::from_iter((0..*rows as u32).filter(stays))).filter(|kept| kept.len() < *rows)
    }
}

/// Refuses the rows whose lookups reach back past what history retains.
#[derive(Clone, Serialize, Deserialize)]
pub struct Reach(Vec<Option<Limit>>);

#[derive(Clone, Serialize, Deserialize)]
struct Limit {
    table: String,
    /// Of the table's rows, and of the rows that can be joined with them.
    floor: i64,
    earliest: i64,
}

impl Reach {
    pub fn new(registry: &Registry, plan: &Plan) -> Result<Reach> {
        let definitions = &registry.definitions;
        let is_timed = plan.lookups.iter().any(Lookup::is_timed);
        let floors = if is_timed { floors(&registry.paths)? } else { BTreeMap::new() };
        let limit = |lookup: &Lookup| {
            let table = &lookup.table;
            let retain = definitions.table(&lookup.stored_in).ok().and_then(|table| table.retain);
            if retain.is_some()
                && lookup.ahead.is_none()
                && lookup.reads_row()
                && lookup.ttl.is_none()
            {
                let model = &plan.name;
                return Err(Error::definition(format!(
                    "model `{model}` reads a key's last row in table `{table}`, however old, but `retain` removes old rows"
                ))
                .at(definitions.places.find(&["tables", table]))
                .hint(format!("give `{table}` a `ttl` that is shorter than `retain`")));
            }
            let removed = floors.get(&lookup.stored_in).map(|(floor, _)| *floor);
            let floor = removed.max(retain.map(|retain| time::now() - retain.0));
            let floor = floor.filter(|_| lookup.is_timed());
            Ok(floor.map(|floor| Limit {
                table: table.clone(),
                floor,
                earliest: floor + lookup.reach(),
            }))
        };
        plan.lookups.iter().map(limit).collect::<Result<_>>().map(Reach)
    }

    pub fn check(&self, read: &Read) -> Result<()> {
        let Some(Limit { table, floor, earliest }) = &self.0[read.lookup] else { return Ok(()) };
        let Some(key) = read.times.iter().position(|t| t < earliest) else { return Ok(()) };
        let [t, floor, earliest] = [read.times[key], *floor, *earliest].map(time::display);
        Err(Error::compute(format!(
            "{t} needs rows of table `{table}` from before {floor}, which are past its `retain`"
        ))
        .in_row(read.row(key))
        .hint(format!("leave out the rows from before {earliest}")))
    }
}
