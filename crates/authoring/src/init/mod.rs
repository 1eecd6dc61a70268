//! `init`: a copy of one of the ready projects, which are built into the library.

mod payments;

use std::path::{Path, PathBuf};

use include_dir::{Dir, include_dir};
use skewless_core::{Error, Result, time};
use skewless_io::write_atomically;

/// A project that is ready to fit. All their data is synthetic.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Template {
    /// Which holiday a user will book.
    Travel,
    /// Which card payments will be charged back. Its data ends at the moment that it is made.
    Fraud,
}

// Named one by one, so that state left by running in those folders is never built in.
macro_rules! built_in {
    ($project:literal: $($name:literal),*) => {
        vec![$((PathBuf::from($name), include_bytes!(concat!("../../../../models/", $project, "/", $name)).to_vec())),*]
    };
}

impl Template {
    /// Every one of them.
    pub const ALL: [Template; 2] = [Template::Travel, Template::Fraud];

    /// Its name, which is its model's too.
    pub fn name(self) -> &'static str {
        match self {
            Template::Travel => "travel",
            Template::Fraud => "fraud",
        }
    }

    /// The file that its model is fitted on.
    pub fn training_rows(self) -> &'static str {
        match self {
            Template::Travel => "data/bookings.csv",
            Template::Fraud => "data/payments.jsonl",
        }
    }

    /// Makes `folder` a copy of it. It overwrites nothing.
    pub fn init(self, folder: impl AsRef<Path>) -> Result<()> {
        let in_folder = |(name, bytes)| (folder.as_ref().join(name), bytes);
        let files: Vec<_> = self.files().into_iter().map(in_folder).collect();
        if let Some((taken, _)) = files.iter().rfind(|(path, _)| path.symlink_metadata().is_ok()) {
            return Err(Error::input(format!("{} exists already", taken.display()))
                .hint("name a new or empty folder"));
        }
        files.iter().try_for_each(|(path, bytes)| write_atomically(path, bytes))
    }

    /// `skewless.toml` comes last.
    fn files(self) -> Vec<(PathBuf, Vec<u8>)> {
        static TRAVEL_DATA: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/../../models/travel/data");
        match self {
            Template::Travel => {
                let data = TRAVEL_DATA.files();
                let data = data
                    .map(|file| (Path::new("data").join(file.path()), file.contents().to_vec()));
                let own = built_in!("travel": "README.md", "generate.py", "ranking.json", "request.json", "transforms/distance.py", "skewless.toml");
                data.chain(own).collect()
            }
            Template::Fraud => {
                let (payments, chargebacks) = payments::generate(time::now());
                let data =
                    [(self.training_rows(), payments), ("data/chargebacks.csv", chargebacks)];
                let data = data.into_iter().map(|(name, text)| (name.into(), text.into_bytes()));
                data.chain(built_in!("fraud": "README.md", "skewless.toml")).collect()
            }
        }
    }
}

/// Makes `folder` a copy of the travel project, ready to fit. It overwrites nothing.
pub fn init(folder: impl AsRef<Path>) -> Result<()> {
    Template::Travel.init(folder)
}
