//! A drafted table as TOML, with a comment at each guess.

use std::fmt::{self, Display, Formatter};

use skewless_core::format;
use toml::Value;

use super::profile::{Profile, Profiled};
use super::roles::Roles;

pub(super) struct Draft<'a> {
    pub name: &'a str,
    pub source: &'a str,
    pub profile: &'a Profile,
    pub roles: &'a Roles,
}

impl Display for Draft<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Draft { name, source, profile, roles } = self;
        writeln!(f, "[tables.{}]", key(name))?;
        line(f, "source", quoted(source), None)?;
        let settings = Value::try_from(&profile.csv).map_err(|_| fmt::Error)?;
        let is_stated = |(_, value): &(&String, &Value)| {
            value.as_bool() != Some(false) && value.as_array().is_none_or(|items| !items.is_empty())
        };
        let settings = settings.as_table().into_iter().flatten().filter(is_stated);
        let settings: Vec<_> = settings.map(|(name, value)| format!("{name} = {value}")).collect();
        if !settings.is_empty() {
            let reasons = Some(profile.reasons.join("; ")).filter(|reasons| !reasons.is_empty());
            line(f, "csv", format!("{{ {} }}", settings.join(", ")), reasons.as_deref())?;
        }

        let is_key = |column: &&Profiled| roles.keys.contains(&column.field.name);
        let (keys, columns): (Vec<_>, Vec<_>) = profile.columns.iter().partition(is_key);
        let declared = |it: &&Profiled| format!("{} = \"{}\"", key(&it.field.name), it.field.ty);
        let keys: Vec<_> = keys.iter().map(declared).collect();
        line(f, "keys", format!("{{ {} }}", keys.join(", ")), roles.why_keys.as_deref())?;
        match (&roles.time, &roles.why_time) {
            (Some(time), why) => line(f, "time", quoted(time), why.as_deref())?,
            (None, Some(why)) => writeln!(f, "# {why}")?,
            (None, None) => {}
        }
        if let Some((unit, why)) = &profile.epoch {
            line(f, "epoch", quoted(unit.name()), Some(why))?;
        }
        if roles.is_daily {
            let why = "a guess: the times are days, and a day's total is known after it; \"0s\" if from midnight";
            line(f, "delay", quoted("1d"), Some(why))?;
        }
        for Profiled { field, doubt, .. } in columns {
            if roles.time.as_ref() != Some(&field.name) {
                line(
                    f,
                    &format!("columns.{}", key(&field.name)),
                    quoted(field.ty.name()),
                    doubt.as_deref(),
                )?;
            }
        }
        let mut left_out = profile.left_out.iter();
        left_out.try_for_each(|(heading, why)| {
            writeln!(f, "# left out `{}`: {why}", format::excerpt(heading))
        })
    }
}

/// Users' text in a `comment` has been through `format::excerpt`, which keeps it to one line.
fn line(f: &mut Formatter<'_>, key: &str, value: String, comment: Option<&str>) -> fmt::Result {
    match comment {
        Some(comment) => writeln!(f, "{key} = {value}  # {comment}"),
        None => writeln!(f, "{key} = {value}"),
    }
}

fn key(name: &str) -> String {
    let is_bare = name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    if is_bare && !name.is_empty() { name.into() } else { quoted(name) }
}

/// On one line, as a key must be. TOML's basic strings are JSON's, except that DEL is escaped too.
fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string().replace('\u{7f}', "\\u007f")
}
