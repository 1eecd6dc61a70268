//! What a project holds: its definitions and transforms, its fitted bundles, and its state's paths.
//!
//! Nothing here reads a table's rows, or runs a command.

mod bundles;
mod deprecation;
mod pace;
mod paths;
mod reading;
mod registry;
mod section;
mod summary;
mod transforms;
mod watch;

pub use bundles::{Bundles, Version, load_bundle, load_outline, load_plan, not_fitted};
pub use deprecation::{deprecated_in, deprecations, warn_of_deprecations};
pub use pace::Pace;
pub use paths::Paths;
pub use reading::TablesRead;
pub use registry::{Registry, selections_for};
pub use section::Section;
pub use summary::{FeatureSummary, Summary};
pub use transforms::compile_python;
pub use watch::{DefinitionsState, DefinitionsWatch};
