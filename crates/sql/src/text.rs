//! A query as tokens, which is all that we can know of one in a warehouse's own dialect.

use std::collections::BTreeSet;

use datafusion::sql::sqlparser::dialect::{
    self, BigQueryDialect, GenericDialect, PostgreSqlDialect, SnowflakeDialect,
};
use datafusion::sql::sqlparser::tokenizer::{Location, Token, TokenWithSpan, Tokenizer};
use skewless_core::{Error, Kind, Result};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Dialect {
    DataFusion,
    Postgres,
    BigQuery,
    Snowflake,
    /// That of any other warehouse.
    Unknown,
}

impl Dialect {
    pub fn of_driver(driver: &str) -> Dialect {
        let known = [
            ("postgresql", Dialect::Postgres),
            ("bigquery", Dialect::BigQuery),
            ("snowflake", Dialect::Snowflake),
        ];
        let found = known.into_iter().find(|(name, _)| driver.contains(name));
        found.map_or(Dialect::Unknown, |(_, dialect)| dialect)
    }

    fn grammar(self) -> &'static dyn dialect::Dialect {
        match self {
            Dialect::Postgres => &PostgreSqlDialect {},
            Dialect::BigQuery => &BigQueryDialect,
            Dialect::Snowflake => &SnowflakeDialect,
            Dialect::DataFusion | Dialect::Unknown => &GenericDialect,
        }
    }
}

#[derive(Clone)]
pub struct QueryText {
    written: String,
    /// Without spaces, comments and a closing semicolon.
    tokens: Vec<TokenWithSpan>,
    dialect: Dialect,
}

impl QueryText {
    /// `driver` is that of the warehouse which will run it, if one will.
    pub fn new(written: &str, driver: Option<&str>) -> Result<QueryText> {
        QueryText::read(written, driver.map_or(Dialect::DataFusion, Dialect::of_driver))
    }

    pub(crate) fn read(written: &str, dialect: Dialect) -> Result<QueryText> {
        let mut tokens = Tokenizer::new(dialect.grammar(), written)
            .with_unescape(false)
            .tokenize_with_location()
            .map_err(|error| {
                Error::wrap(Kind::Definition, error).context("the SQL can't be read")
            })?;
        tokens.retain(|token| !matches!(token.token, Token::Whitespace(_)));
        tokens.pop_if(|last| last.token == Token::SemiColon);
        if tokens.is_empty() {
            return Err(Error::definition("the query is empty"));
        }
        Ok(QueryText { written: written.to_owned(), tokens, dialect })
    }

    pub(crate) fn in_dialect(&self, dialect: Dialect) -> Result<QueryText> {
        QueryText::read(&self.written, dialect)
    }

    pub(crate) fn dialect(&self) -> Dialect {
        self.dialect
    }

    pub(crate) fn cursors(&self) -> impl Iterator<Item = Cursor<'_>> {
        (0..self.tokens.len()).map(|at| Cursor { tokens: &self.tokens, at })
    }

    /// The names that follow a `$`. Numbered ones are a warehouse's own business.
    pub fn parameters(&self) -> BTreeSet<&str> {
        self.cursors().filter_map(Cursor::parameter).collect()
    }

    /// Whether a word, such as a function's name, stands in it.
    pub fn mentions(&self, name: &str) -> bool {
        self.cursors().any(|token| token.word().is_some_and(|word| word.eq_ignore_ascii_case(name)))
    }

    /// The same for two queries that differ only in their layout and comments.
    pub fn words(&self) -> Vec<&str> {
        let lines = LineOffsets::of(&self.written);
        let word = |token: &TokenWithSpan| {
            &self.written[lines.offset(token.span.start)..lines.offset(token.span.end)]
        };
        self.tokens.iter().map(word).collect()
    }

    /// The text up to its last token, with other text in the place of some tokens.
    pub(crate) fn replaced(&self, mut replace: impl FnMut(Cursor<'_>) -> Option<String>) -> String {
        let (lines, mut out, mut copied) = (LineOffsets::of(&self.written), String::new(), 0);
        for (token, cursor) in self.tokens.iter().zip(self.cursors()) {
            let end = lines.offset(token.span.end);
            match replace(cursor) {
                None => out += &self.written[copied..end],
                // The spaces keep it from running into its neighbours.
                Some(new) => {
                    let gap = &self.written[copied..lines.offset(token.span.start)];
                    out.extend([gap, " ", &new, " "]);
                }
            }
            copied = end;
        }
        out
    }
}

/// A place among a query's tokens. Past either end there is only `Token::EOF`.
#[derive(Clone, Copy)]
pub(crate) struct Cursor<'t> {
    tokens: &'t [TokenWithSpan],
    pub at: usize,
}

impl<'t> Cursor<'t> {
    pub fn token(self) -> &'t Token {
        self.tokens.get(self.at).map_or(&Token::EOF, |token| &token.token)
    }

    pub fn next(self) -> Cursor<'t> {
        Cursor { at: self.at.wrapping_add(1), ..self }
    }

    pub fn previous(self) -> Cursor<'t> {
        Cursor { at: self.at.wrapping_sub(1), ..self }
    }

    /// A name or a keyword, without any quotes.
    pub fn word(self) -> Option<&'t str> {
        if let Token::Word(word) = self.token() { Some(&word.value) } else { None }
    }

    /// Whether it is one of these words, with no quotes.
    pub fn is_any(self, words: &[&str]) -> bool {
        matches!(self.token(), Token::Word(word) if word.quote_style.is_none()
            && words.iter().any(|each| word.value.eq_ignore_ascii_case(each)))
    }

    pub fn parameter(self) -> Option<&'t str> {
        let Token::Placeholder(text) = self.token() else { return None };
        let name = text.strip_prefix('$')?;
        name.starts_with(|first: char| !first.is_ascii_digit()).then_some(name)
    }

    /// What a string holds, with its escapes as they were written.
    pub fn string(self) -> Option<&'t str> {
        match self.token() {
            Token::SingleQuotedString(text)
            | Token::EscapedStringLiteral(text)
            | Token::NationalStringLiteral(text)
            | Token::UnicodeStringLiteral(text) => Some(text),
            Token::DollarQuotedString(text) => Some(&text.value),
            _ => None,
        }
    }

    /// The tokens at its depth, from it to the bracket that closes them, which is left out.
    pub fn siblings(self) -> impl Iterator<Item = Cursor<'t>> {
        self.walk(Cursor::next, &Token::LParen, &Token::RParen)
    }

    /// What stands before the bracket that it is in, such as a function's name.
    pub fn caller(self) -> Cursor<'t> {
        let first = self.walk(Cursor::previous, &Token::RParen, &Token::LParen).last();
        first.unwrap_or(self).previous().previous()
    }

    fn walk(
        self,
        step: fn(Cursor<'t>) -> Cursor<'t>,
        enters: &'t Token,
        leaves: &'t Token,
    ) -> impl Iterator<Item = Cursor<'t>> {
        let depths = std::iter::successors(Some(self), move |cursor| Some(step(*cursor))).scan(
            0usize,
            move |depth, cursor| {
                match cursor.token() {
                    Token::EOF => return None,
                    token if token == enters => *depth += 1,
                    token if token == leaves => *depth = depth.checked_sub(1)?,
                    _ => {}
                }
                Some((*depth, cursor))
            },
        );
        depths.filter(|(depth, _)| *depth == 0).map(|(_, cursor)| cursor)
    }
}

/// The byte offset of each character, by line.
struct LineOffsets(Vec<Vec<usize>>);

impl LineOffsets {
    fn of(text: &str) -> LineOffsets {
        let mut lines = vec![vec![0]];
        for (at, character) in text.char_indices() {
            let next = at + character.len_utf8();
            match lines.last_mut() {
                Some(line) if character != '\n' => line.push(next),
                _ => lines.push(vec![next]),
            }
        }
        LineOffsets(lines)
    }

    fn offset(&self, at: Location) -> usize {
        self.0[at.line as usize - 1][at.column as usize - 1]
    }
}
