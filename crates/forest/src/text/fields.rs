//! The `key=value` lines of one section of a model.

use std::str::FromStr;

use skewless_core::{Error, Result};

pub struct Fields<'a>(Vec<(&'a str, &'a str)>);

impl<'a> Fields<'a> {
    /// A key that isn't `known` is refused, since it might change what the model predicts.
    pub fn new(lines: &[&'a str], known: &[&str]) -> Result<Fields<'a>> {
        let mut fields = Fields(Vec::with_capacity(known.len()));
        for line in lines {
            let (key, value) = line.split_once('=').unwrap_or((line, ""));
            if !known.contains(&key) {
                return Err(Error::bundle(format!("the field `{key:.40}` is not known")));
            }
            if fields.has(key) {
                return Err(Error::bundle(format!("`{key}` is given twice")));
            }
            fields.0.push((key, value));
        }
        Ok(fields)
    }

    pub fn has(&self, key: &str) -> bool {
        self.0.iter().any(|(present, _)| *present == key)
    }

    pub fn text(&self, key: &str) -> Result<&'a str> {
        let field = self.0.iter().find(|(present, _)| *present == key);
        field.map(|(_, value)| *value).ok_or_else(|| Error::bundle(format!("`{key}` is missing")))
    }

    pub fn one<T: FromStr>(&self, key: &str) -> Result<T> {
        parse(key, self.text(key)?)
    }

    /// Exactly `count` values. LightGBM may leave out a list that has none.
    pub fn list<T: FromStr>(&self, key: &str, count: usize) -> Result<Vec<T>> {
        if count == 0 && !self.has(key) {
            return Ok(Vec::new());
        }
        let words = self.text(key)?.split(' ').filter(|word| !word.is_empty());
        let values = words.map(|word| parse(key, word)).collect::<Result<Vec<T>>>()?;
        if values.len() != count {
            let found = values.len();
            return Err(Error::bundle(format!("`{key}` has {found} values, not {count}")));
        }
        Ok(values)
    }

    pub fn finite_list(&self, key: &str, count: usize) -> Result<Vec<f64>> {
        let values: Vec<f64> = self.list(key, count)?;
        match values.iter().find(|value| !value.is_finite()) {
            Some(bad) => Err(Error::bundle(format!("`{key}` can't be `{bad}`"))),
            None => Ok(values),
        }
    }

    /// Exactly `count` positions among `features`.
    pub fn feature_list(&self, key: &str, count: usize, features: usize) -> Result<Vec<usize>> {
        let positions: Vec<usize> = self.list(key, count)?;
        match positions.iter().find(|&&position| position >= features) {
            Some(bad) => Err(Error::bundle(format!("`{key}` names feature {bad} of {features}"))),
            None => Ok(positions),
        }
    }
}

fn parse<T: FromStr>(key: &str, word: &str) -> Result<T> {
    word.parse().map_err(|_| Error::bundle(format!("`{key}` can't be `{word:.40}`")))
}
