//! The files that a module was compiled from, which it may carry in a custom section.

use serde::Serialize;

/// A line that says where the next one came from, as in `# from cell 3, line 7`.
const ORIGIN: &str = "# from ";

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct SourceFile {
    /// From the project's folder, such as `transforms/pricing.py`.
    pub path: String,
    pub text: String,
}

impl SourceFile {
    pub const SECTION: &str = "skewless_source";

    /// The name that it is imported by.
    pub fn module_name(&self) -> &str {
        let name = self.path.rsplit('/').next().unwrap_or_default();
        name.strip_suffix(".py").unwrap_or(name)
    }

    /// The lines from which on it stands for another file, with that file and its line. Only one that
    /// was put together from a running program has any, and that is in no folder.
    pub fn origins(&self) -> Vec<(usize, &str, usize)> {
        let lines = self.text.lines().zip(2..).filter(|_| !self.path.contains('/'));
        let origins = lines.filter_map(|(text, next)| {
            let (file, line) = text.strip_prefix(ORIGIN)?.rsplit_once(", line ")?;
            Some((next, file, line.parse::<u32>().ok()? as usize))
        });
        origins.collect()
    }

    /// Each path and each text ends with a zero byte.
    pub fn encode<'f>(files: impl Iterator<Item = &'f SourceFile>) -> Vec<u8> {
        let parts = files.flat_map(|file| [&file.path, &file.text]);
        parts.flat_map(|part| part.bytes().filter(|byte| *byte != 0).chain([0])).collect()
    }

    pub(crate) fn decode(section: &[u8]) -> Vec<SourceFile> {
        let text = String::from_utf8_lossy(section);
        let parts = Vec::from_iter(text.split('\0'));
        let file =
            |[path, text]: &[&str; 2]| SourceFile { path: (*path).into(), text: (*text).into() };
        parts.as_chunks().0.iter().map(file).collect()
    }
}
