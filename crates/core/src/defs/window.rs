//! A table's `windows`.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::{self, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::Error;
use crate::time::{ALL_TIME, Duration, Period};

/// How many half-lives a decayed window looks back, unless it says. An older row weighs next to nothing.
const USUAL_HALF_LIVES: i64 = 64;

/// Exactly one of the functions is given, with the column or expression that it reads.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Window {
    pub count: Option<String>,
    pub sum: Option<String>,
    pub avg: Option<String>,
    pub min: Option<String>,
    pub max: Option<String>,
    pub stddev: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first: Option<String>,
    pub last: Option<String>,
    pub list: Option<String>,
    pub distinct: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mode: Option<String>,
    pub quantile: Option<String>,
    #[serde(rename = "where", skip_serializing_if = "Option::is_none")]
    pub filter: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    over: Option<Over>,
    #[serde(default)]
    pub offset: Duration,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rows: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub half_life: Option<Duration>,
    pub limit: Option<usize>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub keep_nulls: bool,
    pub q: Option<f64>,
    pub description: Option<String>,
    #[serde(default, skip_serializing)]
    pub deprecated: Option<String>,
    /// The name that it is written under, if it is one of several lengths.
    #[serde(skip)]
    pub one_of: Option<String>,
}

impl Window {
    /// `None` if nothing says how far it looks back.
    pub fn over(&self) -> Option<Period> {
        let fixed = |micros: i64| Period::Fixed(Duration(micros.min(ALL_TIME)));
        match (&self.over, self.half_life) {
            (Some(Over::One(period)), _) => Some(*period),
            (_, Some(half_life)) => Some(fixed(half_life.0.saturating_mul(USUAL_HALF_LIVES))),
            _ => self.rows.map(|_| fixed(ALL_TIME)),
        }
    }

    pub fn reach(&self) -> i64 {
        self.over().map_or(0, Period::longest) + self.offset.0
    }

    /// Each function's name, and its value if it is given.
    pub fn functions(&self) -> [(&'static str, Option<&str>); 12] {
        [
            ("count", &self.count),
            ("sum", &self.sum),
            ("avg", &self.avg),
            ("min", &self.min),
            ("max", &self.max),
            ("stddev", &self.stddev),
            ("first", &self.first),
            ("last", &self.last),
            ("list", &self.list),
            ("distinct", &self.distinct),
            ("mode", &self.mode),
            ("quantile", &self.quantile),
        ]
        .map(|(name, value)| (name, value.as_deref()))
    }

    /// Its function's name and value, if it has exactly one.
    pub fn function(&self) -> Option<(&'static str, &str)> {
        let mut given =
            self.functions().into_iter().filter_map(|(name, value)| Some((name, value?)));
        given.next().filter(|_| given.next().is_none())
    }

    /// Reads a table's windows, making one for each length in a list.
    pub(super) fn read_all<'de, D: Deserializer<'de>>(
        value: D,
    ) -> Result<BTreeMap<String, Window>, D::Error> {
        let mut all = BTreeMap::new();
        for (name, window) in BTreeMap::<String, Window>::deserialize(value)? {
            let of_length = |(text, period): &(String, Period)| {
                let (over, one_of) = (Some(Over::One(*period)), Some(name.clone()));
                (
                    format!("{name}_{}", text.replace(' ', "")),
                    Window { over, one_of, ..window.clone() },
                )
            };
            let windows = match &window.over {
                Some(Over::Several(lengths)) => lengths.iter().map(of_length).collect(),
                _ => vec![(name.clone(), window.clone())],
            };
            for (name, window) in windows {
                if all.insert(name.clone(), window).is_some() {
                    return Err(de::Error::custom(format!("two windows are called `{name}`")));
                }
            }
        }
        Ok(all)
    }
}

/// "avg(price) over 1h"
impl fmt::Display for Window {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (function, value) = self.function().unwrap_or(("window", ""));
        write!(f, "{function}({value})")?;
        self.filter.iter().try_for_each(|filter| write!(f, " where {filter}"))?;
        let over = self.over().filter(|over| self.rows.is_none() || over.longest() < ALL_TIME);
        over.iter().try_for_each(|over| write!(f, " over {over}"))?;
        self.rows.iter().try_for_each(|rows| write!(f, " of the newest {rows} rows"))?;
        self.half_life.iter().try_for_each(|half_life| write!(f, ", halving every {half_life}"))?;
        if self.offset.0 > 0 { write!(f, ", {} earlier", self.offset) } else { Ok(()) }
    }
}

#[derive(Clone, Debug)]
enum Over {
    One(Period),
    /// Each with its spelling, which ends its window's name.
    Several(Vec<(String, Period)>),
}

fn length(text: &str) -> Result<Period, Error> {
    if text == "all" { Ok(Period::Fixed(Duration(ALL_TIME))) } else { text.parse() }
}

impl Serialize for Over {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Over::One(period) => period.serialize(serializer),
            Over::Several(lengths) => serializer.collect_seq(lengths.iter().map(|(text, _)| text)),
        }
    }
}

impl<'de> Deserialize<'de> for Over {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Over, D::Error> {
        struct OneOrSeveral;

        impl<'de> Visitor<'de> for OneOrSeveral {
            type Value = Over;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a duration such as \"7d\", \"all\", or a list of those")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Over, E> {
                length(text).map(Over::One).map_err(E::custom)
            }

            fn visit_seq<A: SeqAccess<'de>>(self, mut texts: A) -> Result<Over, A::Error> {
                let mut lengths = Vec::new();
                while let Some(text) = texts.next_element::<String>()? {
                    let period = length(&text).map_err(de::Error::custom)?;
                    lengths.push((text, period));
                }
                match lengths.is_empty() {
                    true => Err(de::Error::custom("`over` lists no length")),
                    false => Ok(Over::Several(lengths)),
                }
            }
        }

        deserializer.deserialize_any(OneOrSeveral)
    }
}
