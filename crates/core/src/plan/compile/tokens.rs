//! An expression's tokens, and what to say when the next is not the one wanted.

use sqlparser::dialect::GenericDialect;
use sqlparser::tokenizer::{Token, Tokenizer, Word};

use crate::{Error, Result, format};

const MOST_TOKENS: usize = 10_000;

pub(super) struct Tokens<'t> {
    text: &'t str,
    /// The next comes last.
    left: Vec<Token>,
}

impl<'t> Tokens<'t> {
    pub fn new(text: &'t str) -> Result<Tokens<'t>> {
        let mut tokens = Tokens { text, left: Vec::new() };
        let all = Tokenizer::new(&GenericDialect, text).tokenize();
        let mut all = all.map_err(|_| tokens.invalid("a quote or a comment isn't closed"))?;
        // `**` is another spelling of `^`.
        all.dedup_by(|second, first| {
            let is_power = (&*first, &*second) == (&Token::Mul, &Token::Mul);
            is_power.then(|| *first = Token::Caret).is_some()
        });
        tokens.left =
            all.into_iter().rev().filter(|it| !matches!(it, Token::Whitespace(_))).collect();
        match tokens.left.len() > MOST_TOKENS {
            true => Err(tokens.invalid(&format!("it has more than {MOST_TOKENS} parts"))),
            false => Ok(tokens),
        }
    }

    pub fn peek(&self, ahead: usize) -> &Token {
        self.left.iter().nth_back(ahead).unwrap_or(&Token::EOF)
    }

    pub fn take(&mut self) -> Token {
        self.left.pop().unwrap_or(Token::EOF)
    }

    /// In lower case, if the token so far ahead is a word without quotes.
    pub fn word(&self, ahead: usize) -> Option<String> {
        match self.peek(ahead) {
            Token::Word(Word { value, quote_style: None, .. }) => Some(value.to_lowercase()),
            _ => None,
        }
    }

    pub fn has_word(&self, wanted: &str) -> bool {
        (0..self.left.len()).any(|ahead| self.word(ahead).is_some_and(|word| word == wanted))
    }

    /// Takes the next token if it is this one.
    pub fn skip(&mut self, token: &Token) -> bool {
        self.left.pop_if(|next| next == token).is_some()
    }

    /// Takes the next tokens if they are these words.
    pub fn skip_words(&mut self, words: &str) -> bool {
        let mut wanted = words.split(' ').enumerate();
        let are_next =
            wanted.all(|(ahead, wanted)| self.word(ahead).is_some_and(|it| it == wanted));
        if are_next {
            self.left.truncate(self.left.len() - words.split(' ').count());
        }
        are_next
    }

    pub fn expect(&mut self, token: &Token) -> Result<()> {
        if self.skip(token) { Ok(()) } else { Err(self.lacks(&format!("`{token}`"))) }
    }

    pub fn expect_word(&mut self, word: &str) -> Result<()> {
        if self.skip_words(word) { Ok(()) } else { Err(self.lacks(&format!("`{word}`"))) }
    }

    /// The error when something else comes next.
    pub fn lacks(&self, wanted: &str) -> Error {
        self.invalid(&match self.peek(0) {
            Token::EOF => format!("{wanted} is missing at its end"),
            next => format!("expected {wanted}, not `{}`", format::excerpt(&next.to_string())),
        })
    }

    pub fn invalid(&self, why: &str) -> Error {
        Error::definition(format!("can't read `{}`: {why}", format::excerpt(self.text)))
    }
}
