mod damaged;
mod fitting;
mod params;

use skewless_core::Result;
use skewless_train::Params;

/// Parameters from `name=value` settings, with spaces between.
fn params(settings: &str) -> Result<Params> {
    let pairs = settings.split_whitespace().map(|setting| setting.split_once('=').unwrap());
    Params::new(&pairs.map(|(name, value)| (name.into(), value.into())).collect::<Vec<_>>())
}
