//! What the name of a file of a push log says: `PUSHES[.TAG][.rREVISION][.cCHECKSUM].EXTENSION`.

use std::fmt;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct FileName {
    pub first: u64,
    pub last: u64,
    /// A segment is one push in Arrow's format. Any other file is Parquet.
    pub is_segment: bool,
    pub tag: Option<Tag>,
    /// Of two files of the same pushes, the later revision counts.
    pub revision: u32,
    /// Of the file's bytes. Format 1 has none.
    pub checksum: Option<u64>,
}

/// Is in each name in an object store, so that no name is ever written twice.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Tag {
    /// The compaction that wrote the file, counted from 1, or 0 for a segment.
    pub merge: u64,
    pub writer: u64,
}

impl FileName {
    pub fn parse(name: &str) -> Option<FileName> {
        let (stem, extension) = name.rsplit_once('.')?;
        let mut parts = stem.split('.');
        let pushes = parts.next()?;
        let (first, last) = match extension {
            "arrow" => (pushes, pushes),
            "parquet" => pushes.split_once('-')?,
            _ => return None,
        };
        let (first, last, is_segment) =
            (first.parse().ok()?, last.parse().ok()?, extension == "arrow");
        let mut name = FileName { first, last, is_segment, ..FileName::default() };
        let hex = |digits| u64::from_str_radix(digits, 16).ok();
        for part in parts {
            match part.split_at_checked(1)? {
                ("r", revision) => name.revision = revision.parse().ok()?,
                ("c", checksum) => name.checksum = Some(hex(checksum)?),
                _ => {
                    let (merge, writer) = part.split_once('-')?;
                    name.tag = Some(Tag { merge: merge.parse().ok()?, writer: hex(writer)? });
                }
            }
        }
        Some(name)
    }
}

impl fmt::Display for FileName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:012}", self.first)?;
        if !self.is_segment {
            write!(f, "-{:012}", self.last)?;
        }
        if let Some(Tag { merge, writer }) = self.tag {
            write!(f, ".{merge}-{writer:016x}")?;
        }
        if self.revision > 0 {
            write!(f, ".r{}", self.revision)?;
        }
        if let Some(checksum) = self.checksum {
            write!(f, ".c{checksum:016x}")?;
        }
        f.write_str(if self.is_segment { ".arrow" } else { ".parquet" })
    }
}
