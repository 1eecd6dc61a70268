//! Reads `skewless.toml` and the files that it includes.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;
use toml::de::{DeTable, Deserializer};

use super::earlier_names::RenamedTimes;
use super::places::File;
use super::toml_errors::explain;
use super::{AS_OF, Definitions, FilesRead};
use crate::{Error, Kind, Location, Result};

pub const FILE_NAME: &str = "skewless.toml";

impl Definitions {
    /// Reads the project in `root`. Compiling plans checks what the definitions mean.
    pub fn load(root: &Path) -> Result<Definitions> {
        Definitions::load_noting(root, &mut FilesRead::default())
    }

    /// The same, noting each file that the result depends on, whether or not it fails.
    pub fn load_noting(root: &Path, read: &mut FilesRead) -> Result<Definitions> {
        let path = root.join(FILE_NAME);
        read.note(&path);
        if !path.is_file() {
            let folder = std::path::absolute(&path).unwrap_or(path).with_file_name("");
            return Err(Error::definition(format!(
                "there is no {FILE_NAME} in {}",
                folder.display()
            ))
            .hint(
                "name the project's folder with `-C DIR`, or start one with `skewless init DIR`",
            ));
        }
        let mut all = Definitions::default();
        let mut seen = HashSet::new();
        let mut pending = vec![path];
        while let Some(path) = pending.pop() {
            read.note(&path);
            let unreadable = |error| Error::io("read", &path, error);
            if seen.insert(path.canonicalize().map_err(unreadable)?) {
                let name = path.strip_prefix(root).unwrap_or(&path).display().to_string();
                let file = File { name, text: fs::read_to_string(&path).map_err(unreadable)? };
                pending.extend(all.add(file, &path.with_file_name(""), read)?.into_iter().rev());
            }
        }
        all.check_renames().map(|()| all)
    }

    /// Reads one file's text, as if it stood in the current folder and included nothing.
    pub fn parse(text: &str) -> Result<Definitions> {
        let mut all = Definitions::default();
        let file = File { name: FILE_NAME.into(), text: text.into() };
        all.add(file, Path::new(""), &mut FilesRead::default())?;
        all.check_renames().map(|()| all)
    }

    /// Merges a file in, and returns the files that it includes.
    fn add(&mut self, file: File, folder: &Path, read: &mut FilesRead) -> Result<Vec<PathBuf>> {
        let file = Arc::new(file);
        let tree = DeTable::parse(&file.text).map_err(|error| explain(&file, &error))?;
        let mut new = Definitions::deserialize(Deserializer::from(tree.clone()))
            .map_err(|error| explain(&file, &error))?;
        new.places.record(&file, &[], tree.get_ref());
        let mut renamed_times = RenamedTimes::deserialize(Deserializer::from(tree.clone()))
            .map_err(|error| explain(&file, &error))?;

        new.transforms.values_mut().for_each(|path| *path = folder.join(&path));
        for (name, table) in &mut new.tables {
            table.renamed_times = renamed_times.take(name);
            let place = || new.places.find(&["tables", name, "renamed_from"]);
            let mut earlier = table.renamed_from.0.iter();
            earlier.try_for_each(|name| check_name(name).map_err(|error| error.at(place())))?;
            table.folder = folder.to_owned();
            let descriptor = table.topic.as_ref().and_then(|topic| topic.descriptor.as_deref());
            for named in table.sql_file.as_deref().map(Path::new).into_iter().chain(descriptor) {
                read.note(&folder.join(named));
            }
            table.is_snapshot = table.takes_snapshots();
            table.time = table.time.take().or(table.is_snapshot.then(|| AS_OF.to_owned()));
        }
        new.files.values_mut().for_each(|file| file.folder = folder.to_owned());
        new.history
            .iter_mut()
            .chain(&mut new.bundles)
            .for_each(|place| place.folder = folder.to_owned());
        new.log.iter_mut().for_each(|log| log.folder = folder.to_owned());
        let dead_letters = new.kafka.iter_mut().flat_map(|kafka| &mut kafka.dead_letters);
        dead_letters.for_each(|path| *path = folder.join(&path));

        let twice = |what: String, path: &[&str]| {
            let first =
                self.places.find(path).map(|first| format!("{}:{}", first.file, first.line));
            Error::definition(format!("{what} is defined twice"))
                .at(new.places.find(path))
                .hint(format!("the first is at {}", first.unwrap_or_default()))
        };
        let check = |section: &str, name: &str, taken: bool| {
            let what = format!("{} `{name}`", section.trim_end_matches('s'));
            check_name(name)
                .map_err(|error| error.context(&what).at(new.places.find(&[section, name])))?;
            if taken { Err(twice(what, &[section, name])) } else { Ok(()) }
        };
        merge(&mut self.tables, new.tables, |name, taken| check("tables", name, taken))?;
        merge(&mut self.files, new.files, |name, taken| check("files", name, taken))?;
        merge(&mut self.models, new.models, |name, taken| check("models", name, taken))?;
        merge(&mut self.transforms, new.transforms, |name, taken| {
            check("transforms", name, taken)
        })?;
        let repeated = [
            ("online", set(&mut self.online, new.online)),
            ("history", set(&mut self.history, new.history)),
            ("bundles", set(&mut self.bundles, new.bundles)),
            ("log", set(&mut self.log, new.log)),
            ("alerts", set(&mut self.alerts, new.alerts)),
            ("kafka", set(&mut self.kafka, new.kafka)),
        ];
        if let Some((section, _)) = repeated.iter().find(|(_, was_set)| *was_set) {
            return Err(twice(format!("[{section}]"), &[section]));
        }
        self.places.record(&file, &[], tree.get_ref());

        let mut included = Vec::new();
        for (index, pattern) in new.include.iter().enumerate() {
            let place = new.places.find(&["include", &index.to_string()]);
            included.extend(included_files(folder, pattern, place, read)?);
        }
        Ok(included)
    }
}

/// Takes in a section, and says whether there was one already.
fn set<T>(section: &mut Option<T>, new: Option<T>) -> bool {
    new.is_some_and(|new| section.replace(new).is_some())
}

fn merge<T>(
    all: &mut BTreeMap<String, T>,
    new: BTreeMap<String, T>,
    check: impl Fn(&str, bool) -> Result<()>,
) -> Result<()> {
    for (name, definition) in new {
        check(&name, all.contains_key(&name))?;
        all.insert(name, definition);
    }
    Ok(())
}

/// These names become file names and parts of URLs.
pub(crate) fn check_name(name: &str) -> Result<()> {
    let plain = name.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c));
    if plain && (1..=100).contains(&name.len()) && !name.starts_with(['.', '-']) {
        return Ok(());
    }
    Err(Error::definition("this can't be a name").hint(
        "use up to 100 letters, digits, `_`, `-` and `.`, and start with neither of the last two",
    ))
}

fn included_files(
    folder: &Path,
    pattern: &str,
    place: Option<Location>,
    read: &mut FilesRead,
) -> Result<Vec<PathBuf>> {
    let refuse = |why: crate::AnyError| {
        let error = Error::wrap(Kind::Definition, why);
        error.context(format_args!("can't include `{pattern}`")).at(place.clone())
    };
    let whole = Path::new(&glob::Pattern::escape(&folder.to_string_lossy())).join(pattern);
    let paths = glob::glob(&whole.to_string_lossy()).map_err(|error| refuse(error.into()))?;
    let paths: Vec<_> = paths.collect::<Result<_, _>>().map_err(|error| refuse(error.into()))?;
    read.note_glob(&whole.to_string_lossy(), &paths);
    if paths.is_empty() && !pattern.contains(['*', '?', '[']) {
        return Err(refuse("there is no such file".into()));
    }
    Ok(paths)
}

/// Replaces each `${NAME}` with that environment variable.
pub fn expand_variables(text: &str) -> Result<String> {
    let mut parts = text.split("${");
    let mut expanded = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let (name, rest) =
            part.split_once('}').ok_or_else(|| Error::definition("a `${` is never closed"))?;
        let unset = |_| Error::definition(format!("the environment variable `{name}` is not set"));
        expanded += &std::env::var(name).map_err(unset)?;
        expanded += rest;
    }
    Ok(expanded)
}
