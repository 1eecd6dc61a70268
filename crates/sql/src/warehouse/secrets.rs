//! Keeps a connection's secrets out of the messages that its driver writes.

use percent_encoding::percent_decode_str;
use skewless_core::Result;
use skewless_core::defs::expand_variables;

const TELLING_WORDS: [&str; 7] =
    ["password", "pwd", "secret", "token", "credential", "key", "passcode"];

#[derive(Default)]
pub(super) struct Secrets(Vec<String>);

impl Secrets {
    /// A setting with its `${VAR}`s read. Their values, and any password in it, are noted.
    pub fn expand(&mut self, setting: &str, written: &str) -> Result<String> {
        let value = expand_variables(written)?;
        for (start, _) in written.match_indices("${") {
            let variable = written[start..].split_inclusive('}').next().unwrap_or_default();
            self.0.push(expand_variables(variable)?);
        }
        let is_telling =
            |name: &str| TELLING_WORDS.iter().any(|word| name.to_lowercase().contains(word));
        // Split by hand, since a malformed URI is just the one that a driver quotes from.
        let login = value.split_once("://").map_or(&*value, |(_, rest)| rest).rsplit_once('@');
        let in_login = login.and_then(|(login, _)| Some(login.split_once(':')?.1));
        // A password runs to the next `&` or `;`, since a space may be part of it.
        let pairs = value.split(['?', '&', ';']).flat_map(|part| {
            part.match_indices('=').map(move |(at, _)| {
                (part[..at].trim_end().rsplit(' ').next().unwrap_or_default(), &part[at + 1..])
            })
        });
        let named = pairs.chain([(setting, &*value)]).filter(|(name, _)| is_telling(name));
        for password in in_login.into_iter().chain(named.map(|(_, value)| value)) {
            for spelling in [password.into(), percent_decode_str(password).decode_utf8_lossy()] {
                let pieces = spelling
                    .split(|c: char| "@/:?#&=' ".contains(c))
                    .filter(|piece| piece.len() > 2);
                self.0.extend(pieces.chain([&*spelling]).map(str::to_owned));
            }
        }
        self.0.retain(|secret| !secret.is_empty());
        self.0.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        Ok(value)
    }

    pub fn hide(&self, message: &str) -> String {
        self.0.iter().fold(message.to_owned(), |message, secret| message.replace(secret, "***"))
    }
}
