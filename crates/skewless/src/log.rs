//! Where a project keeps its pushed rows.

use skewless_core::defs::expand_variables;
use skewless_core::{Error, Result};
use skewless_store::log::Log;

use crate::Project;
use crate::project::STATE;

impl Project {
    /// The log of a table's pushed rows. Asking for it creates nothing.
    pub(crate) fn log(&self, table: &str) -> Result<Log> {
        let definitions = self.definitions();
        let Some((url, folder)) = definitions
            .history
            .as_ref()
            .and_then(|history| Some((history.url.as_ref()?, &history.folder)))
        else {
            return Ok(Log::new(&self.root().join(STATE).join("history"), table));
        };
        let place = || definitions.places.find(&["history", "url"]);
        let url = expand_variables(url).map_err(|error| error.at(place()))?;
        match url.split_once("://") {
            None => Ok(Log::new(&folder.join(url), table)),
            Some(("file", path)) => Ok(Log::new(&folder.join(path), table)),
            Some((scheme, _)) => {
                Err(Error::definition(format!("history can't be kept at a `{scheme}://` URL"))
                    .hint("name a folder; replicas can share one on a network file system"))
            }
        }
    }
}
