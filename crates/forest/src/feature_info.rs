//! The values that a feature had in training, as a model records them. They bear on no score.

/// A feature's entry in `feature_infos`.
#[derive(Clone, Debug, PartialEq)]
pub enum FeatureInfo {
    /// LightGBM writes `none` for a feature that it can't split on.
    Nothing,
    /// The least and the greatest number among the rows that LightGBM sampled for its bins.
    Range { min: f64, max: f64 },
    /// The categories that were common enough to have a bin, sorted. There is at least one.
    Categories(Vec<u32>),
}

impl FeatureInfo {
    pub(crate) fn parse(entry: &str) -> FeatureInfo {
        let range = || {
            let (min, max) = entry.strip_prefix('[')?.strip_suffix(']')?.split_once(':')?;
            let (min, max) = (min.parse().ok()?, max.parse().ok()?);
            (min <= max).then_some(FeatureInfo::Range { min, max })
        };
        let categories = || {
            // -1 is the bin of every other value.
            let codes = entry.split(':').filter(|code| *code != "-1").map(|code| code.parse().ok());
            let mut codes: Vec<_> = codes.collect::<Option<_>>()?;
            codes.sort_unstable();
            (!codes.is_empty()).then_some(FeatureInfo::Categories(codes))
        };
        range().or_else(categories).unwrap_or(FeatureInfo::Nothing)
    }

    /// The least and the greatest value.
    pub fn span(&self) -> Option<(f64, f64)> {
        match self {
            FeatureInfo::Nothing => None,
            FeatureInfo::Range { min, max } => Some((*min, *max)),
            FeatureInfo::Categories(codes) => {
                Some(((*codes.first()?).into(), (*codes.last()?).into()))
            }
        }
    }
}
