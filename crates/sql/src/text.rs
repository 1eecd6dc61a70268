//! A query as tokens, which is all that we can know of one in a warehouse's own dialect.

use std::collections::BTreeSet;

use datafusion::sql::sqlparser::dialect::{GenericDialect, dialect_from_str};
use datafusion::sql::sqlparser::tokenizer::{Location, Token, TokenWithSpan, Tokenizer};
use skewless_core::{Error, Result};

pub struct Text {
    written: String,
    /// Without spaces, comments and a closing semicolon.
    tokens: Vec<TokenWithSpan>,
    is_postgres: bool,
}

impl Text {
    /// `driver` is that of the warehouse which will run it, if one will.
    pub fn new(written: &str, driver: Option<&str>) -> Result<Text> {
        let is_for = |name: &&str| driver.is_some_and(|driver| driver.contains(name));
        let name = ["postgresql", "bigquery", "snowflake"].into_iter().find(is_for);
        let dialect = name.and_then(dialect_from_str).unwrap_or(Box::new(GenericDialect));
        let mut tokens = Tokenizer::new(&*dialect, written)
            .with_unescape(false)
            .tokenize_with_location()
            .map_err(|error| Error::definition(format!("the SQL can't be read: {error}")))?;
        tokens.retain(|token| !matches!(token.token, Token::Whitespace(_)));
        tokens.pop_if(|last| last.token == Token::SemiColon);
        if tokens.is_empty() {
            return Err(Error::definition("the query is empty"));
        }
        Ok(Text { written: written.to_owned(), tokens, is_postgres: name == Some("postgresql") })
    }

    /// The names that follow a `$`. Numbered ones are a warehouse's own business.
    pub fn parameters(&self) -> BTreeSet<&str> {
        self.tokens.iter().filter_map(parameter).collect()
    }

    /// Whether a word, such as a function's name, stands in it.
    pub fn mentions(&self, name: &str) -> bool {
        let is_it = |token: &TokenWithSpan| matches!(&token.token, Token::Word(word) if word.value.eq_ignore_ascii_case(name));
        self.tokens.iter().any(is_it)
    }

    /// The same for two queries that differ only in their layout and comments.
    pub fn words(&self) -> Vec<&str> {
        let lines = Lines::of(&self.written);
        let word = |token: &TokenWithSpan| {
            &self.written[lines.offset(token.span.start)..lines.offset(token.span.end)]
        };
        self.tokens.iter().map(word).collect()
    }

    /// The text with the driver's own marks for parameters, and the name that each stands for.
    pub(crate) fn for_driver(&self) -> (String, Vec<&str>) {
        let (lines, mut marked, mut names, mut copied) =
            (Lines::of(&self.written), String::new(), Vec::new(), 0);
        for token in &self.tokens {
            let end = lines.offset(token.span.end);
            match parameter(token) {
                None => marked += &self.written[copied..end],
                Some(name) => {
                    names.push(name);
                    marked += &self.written[copied..lines.offset(token.span.start)];
                    marked +=
                        &if self.is_postgres { format!("${}", names.len()) } else { "?".into() };
                }
            }
            copied = end;
        }
        (marked, names)
    }
}

fn parameter(token: &TokenWithSpan) -> Option<&str> {
    let Token::Placeholder(text) = &token.token else { return None };
    text.strip_prefix('$').filter(|name| name.starts_with(|first: char| !first.is_ascii_digit()))
}

/// The byte offset of each character, by line.
struct Lines(Vec<Vec<usize>>);

impl Lines {
    fn of(text: &str) -> Lines {
        let mut lines = vec![vec![0]];
        for (at, character) in text.char_indices() {
            let next = at + character.len_utf8();
            match lines.last_mut() {
                Some(line) if character != '\n' => line.push(next),
                _ => lines.push(vec![next]),
            }
        }
        Lines(lines)
    }

    fn offset(&self, at: Location) -> usize {
        self.0[at.line as usize - 1][at.column as usize - 1]
    }
}
