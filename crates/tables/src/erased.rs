//! The values that have been erased, as keyed hashes, in the history's `.erased.json`.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use siphasher::sip128::SipHasher24;
use skewless_core::names::spells;
use skewless_core::plan::TablePlan;
use skewless_core::{Batch, Error, Field, Kind, Result, Type, Value, format, time};
use skewless_io::RowFilter;
use skewless_io::storage::{self, is_url};
use skewless_model::Executor;
use skewless_registry::{Paths, Registry};

const FORMAT: u32 = 1;
const FILE: &str = ".erased.json";
const SECRET: &str = "SKEWLESS_ERASE_KEY";
/// How long a process goes by what it last read from an object store.
const STALE_FOR: Duration = Duration::from_secs(1);

/// 128 bits of SipHash, or a key for it.
type Hash = (u64, u64);

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Record {
    format: u32,
    salt: Hash,
    /// If the key rests on a secret too, the hash of the empty text, which tells a wrong secret.
    secret_check: Option<Hash>,
    columns: BTreeMap<String, ErasedColumn>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct ErasedColumn {
    /// When a value was last added.
    at: i64,
    /// Of the values' text, so that an int and its digits are one value.
    hashes: BTreeSet<Hash>,
    /// The stored tables that had it, with its type there. They go on reading it if it is undeclared.
    #[serde(default)]
    tables: BTreeMap<String, Type>,
}

/// The erased values at one moment. It holds the hashes' key.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Erased {
    key: Hash,
    columns: BTreeMap<String, ErasedColumn>,
}

/// What is to be erased from a column.
#[derive(Default)]
pub struct ToErase {
    pub texts: BTreeSet<String>,
    /// The stored tables that have the column, or had it, with its type there.
    pub tables: BTreeMap<String, Type>,
}

impl Erased {
    pub fn read(paths: &Paths) -> Result<Erased> {
        let path = paths.history()?.join(FILE);
        Erased::of(Record::at(&path)?.unwrap_or_default())
    }

    fn of(Record { salt, secret_check, columns, .. }: Record) -> Result<Erased> {
        let Some(check) = secret_check else { return Ok(Erased { key: salt, columns }) };
        match secret_key(salt) {
            Some(key) if hash(key, b"") == check => Ok(Erased { key, columns }),
            _ => Err(Error::new(Kind::Unavailable, "the values that were erased can't be told")
                .hint(format!("set {SECRET} as it was for the first `erase`"))),
        }
    }

    /// Adds the text of some values to the record, by column, and returns once every process that
    /// watches it will see them.
    pub fn add(paths: &Paths, values: &BTreeMap<String, ToErase>) -> Result<Erased> {
        let path = paths.history_for_writing()?.join(FILE);
        if Record::at(&path)?
            .is_some_and(|it| it.secret_check.is_none() && secret_key(it.salt).is_some())
        {
            tracing::warn!("{SECRET} is not used, since the first `erase` was made without it");
        }
        let with_values = |record: Option<Record>| {
            let mut record = record.map_or_else(Record::new, Ok)?;
            let key = Erased::of(record.clone())?.key;
            for (name, ToErase { texts, tables }) in values {
                let column = record.columns.entry(name.clone()).or_default();
                let before = column.hashes.len();
                column.hashes.extend(texts.iter().map(|text| hash(key, text.as_bytes())));
                column.tables.extend(tables.clone());
                if column.hashes.len() > before {
                    column.at = time::now();
                }
            }
            Ok::<_, Error>(record)
        };
        let encode = |record: &Record| serde_json::to_vec(record).expect("it is plain data");
        if !is_url(&path) {
            let _lock = lock(&path.with_extension("lock"))?;
            let record = with_values(Record::at(&path)?)?;
            storage::write_atomically(&path, &encode(&record))?;
            return Erased::of(record);
        }
        // Only reading it back shows that a conditional write was kept.
        for _ in 0..50 {
            let (text, revision) = storage::read_revision(&path)?.unzip();
            let before = text.map(|text| Record::decode(&path, &text)).transpose()?;
            let record = with_values(before.clone())?;
            if before.as_ref() == Some(&record) {
                std::thread::sleep(STALE_FOR);
                return Erased::of(record);
            }
            storage::write_if(&path, revision.as_ref(), encode(&record))?;
        }
        let message = format!("other commands keep changing {}", path.display());
        Err(Error::new(Kind::Unavailable, message).hint("try again"))
    }

    pub fn is_empty(&self) -> bool {
        self.columns.is_empty()
    }

    /// Whether any value of this field has been erased.
    pub fn concerns(&self, field: &Field) -> bool {
        self.columns_of(field).next().is_some()
    }

    /// The fields that a plan reads, and then any others of its table that tell an erased row.
    pub fn fields_to_read(&self, registry: &Registry, plan: &TablePlan) -> Vec<Field> {
        let declared = (!self.is_empty()).then(|| registry.table_fields(&plan.stored_in).ok());
        let declared =
            declared.flatten().into_iter().flatten().filter(|field| self.concerns(field));
        let mut fields = plan.fields().to_vec();
        for field in declared.chain(self.fields_of(&plan.stored_in)) {
            let is_it = |read: &Field| read.names().any(|a| field.names().any(|b| spells(a, b)));
            if !fields.iter().any(is_it) {
                fields.push(field);
            }
        }
        fields
    }

    /// The columns that a stored table had when a value of theirs was erased.
    pub fn fields_of(&self, table: &str) -> impl Iterator<Item = Field> {
        let field = move |(name, column): (&String, &ErasedColumn)| {
            Some(Field::new(name, *column.tables.get(table)?).optional(true))
        };
        self.columns.iter().filter_map(field)
    }

    /// When a value of any column was last erased.
    pub fn last_change(&self) -> Option<i64> {
        self.columns.values().map(|column| column.at).max()
    }

    /// When a value of this field was last erased.
    pub fn last_time(&self, field: &Field) -> Option<i64> {
        self.columns_of(field).map(|column| column.at).max()
    }

    /// Whether this value of a field, or an item of it, has been erased.
    pub fn holds(&self, field: &Field, value: Value<'_>) -> bool {
        self.columns_of(field).any(|column| self.is_in(column, value, &mut Vec::new()))
    }

    /// An executor that gives no outcome to a row with an erased value, where it would find none.
    pub fn hide_outcomes(self, mut executor: Executor) -> Executor {
        if !self.is_empty() {
            executor.is_erased = Some(Box::new(move |field, value| self.holds(field, value)));
        }
        executor
    }

    /// Whether this text has been erased from any column.
    pub fn holds_anywhere(&self, text: &[u8]) -> bool {
        self.columns.values().any(|column| column.hashes.contains(&hash(self.key, text)))
    }

    /// The rows that hold no erased value, unless that is all of them.
    pub fn kept(&self, fields: &[Field], batch: &Batch) -> Option<Vec<u32>> {
        let watched: Vec<_> = (fields.iter().zip(&batch.columns))
            .flat_map(|(field, values)| self.columns_of(field).map(move |erased| (erased, values)))
            .collect();
        if watched.is_empty() {
            return None;
        }
        let mut text = Vec::new();
        let is_kept = |row: &u32| {
            let mut cells =
                watched.iter().map(|(erased, values)| (erased, values.at(*row as usize)));
            !cells.any(|(erased, value)| self.is_in(erased, value, &mut text))
        };
        let kept: Vec<_> = (0..batch.rows as u32).filter(is_kept).collect();
        (kept.len() < batch.rows).then_some(kept)
    }

    /// Gives `work` the rows that hold no erased value. Its error names a row by its place in `batch`.
    pub fn without<'b, T>(
        &self,
        fields: &[Field],
        batch: Cow<'b, Batch>,
        work: impl FnOnce(Cow<'b, Batch>) -> Result<T>,
    ) -> Result<T> {
        let Some(kept) = self.kept(fields, &batch) else { return work(batch) };
        work(Cow::Owned(batch.take(&kept))).map_err(|error| error.map_row(|row| kept[row] as usize))
    }

    /// Leaves the rows with erased values out of files. `other_names` gives those of a file's column.
    pub fn filter(&self, other_names: impl Fn(&str) -> Vec<String>) -> impl RowFilter {
        ErasedRows { erased: self, other_names }
    }

    fn columns_of<'e>(&'e self, field: &'e Field) -> impl Iterator<Item = &'e ErasedColumn> {
        let names = || field.other_names.iter().chain([&field.name]);
        let is_its = move |column: &String| names().any(|name| spells(name, column));
        self.columns.iter().filter(move |(column, _)| is_its(column)).map(|(_, erased)| erased)
    }

    fn is_in(&self, column: &ErasedColumn, value: Value<'_>, text: &mut Vec<u8>) -> bool {
        match value {
            Value::Null => false,
            Value::List(items) => items.iter().any(|item| self.is_in(column, item, text)),
            _ => {
                text.clear();
                format::write_text(text, value);
                column.hashes.contains(&hash(self.key, text))
            }
        }
    }
}

impl RowFilter for Erased {
    fn fields(&self, _: &Path, columns: &[Field]) -> Result<Option<Vec<Field>>> {
        let fields: Vec<_> = columns.iter().filter(|field| self.concerns(field)).cloned().collect();
        Ok((!fields.is_empty()).then_some(fields))
    }

    fn kept(&self, fields: &[Field], rows: &Batch) -> Option<Vec<u32>> {
        Erased::kept(self, fields, rows)
    }
}

struct ErasedRows<'e, F> {
    erased: &'e Erased,
    other_names: F,
}

impl<F: Fn(&str) -> Vec<String>> RowFilter for ErasedRows<'_, F> {
    fn fields(&self, file: &Path, columns: &[Field]) -> Result<Option<Vec<Field>>> {
        let named = columns.iter().map(|it| it.clone().also_named((self.other_names)(&it.name)));
        self.erased.fields(file, &Vec::from_iter(named))
    }

    fn kept(&self, fields: &[Field], rows: &Batch) -> Option<Vec<u32>> {
        self.erased.kept(fields, rows)
    }
}

impl Record {
    fn new() -> Result<Record> {
        let random = || getrandom::u64().map_err(|why| Error::new(Kind::Io, why.to_string()));
        let salt = (random()?, random()?);
        let secret_check = secret_key(salt).map(|key| hash(key, b""));
        Ok(Record { format: FORMAT, salt, secret_check, columns: BTreeMap::new() })
    }

    fn at(path: &Path) -> Result<Option<Record>> {
        storage::entry(path)?.map(|_| Record::decode(path, &storage::read(path)?)).transpose()
    }

    fn decode(path: &Path, text: &[u8]) -> Result<Record> {
        let damaged = |error| Error::io("read", path, error).hint("restore it from a backup");
        let record: serde_json::Value = serde_json::from_slice(text).map_err(damaged)?;
        if record["format"].as_u64() > Some(FORMAT.into()) {
            return Err(Error::io("read", path, "it is in a newer format than this release's")
                .hint("upgrade Skewless"));
        }
        serde_json::from_value(record).map_err(damaged)
    }
}

fn hash((k0, k1): Hash, text: &[u8]) -> Hash {
    SipHasher24::new_with_keys(k0, k1).hash(text).as_u64()
}

fn secret_key(salt: Hash) -> Option<Hash> {
    let secret = std::env::var(SECRET).ok().filter(|secret| !secret.is_empty())?;
    Some(hash(salt, secret.as_bytes()))
}

fn lock(path: &Path) -> Result<File> {
    let open = || {
        path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
        let file = File::options().append(true).create(true).open(path)?;
        file.lock().map(|()| file)
    };
    open().map_err(|error| Error::io("lock", path, error))
}

/// Follows the record, for a process that keeps running.
pub struct ErasedWatch {
    path: PathBuf,
    seen: Mutex<Seen>,
}

#[derive(Default)]
struct Seen {
    at: Option<Instant>,
    version: Option<String>,
    erased: Arc<Erased>,
}

impl ErasedWatch {
    pub fn new(paths: &Paths) -> Result<ErasedWatch> {
        Ok(ErasedWatch { path: paths.history()?.join(FILE), seen: Mutex::default() })
    }

    pub fn current(&self) -> Result<Arc<Erased>> {
        let mut seen = self.seen.lock().unwrap_or_else(PoisonError::into_inner);
        if !is_url(&self.path) || seen.at.is_none_or(|at| at.elapsed() >= STALE_FOR) {
            let (at, version) = (Instant::now(), storage::version(&self.path)?);
            if version != seen.version {
                seen.erased = Arc::new(Erased::of(Record::at(&self.path)?.unwrap_or_default())?);
            }
            (seen.at, seen.version) = (Some(at), version);
        }
        Ok(seen.erased.clone())
    }
}
