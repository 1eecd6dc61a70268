//! Refuses SQL that reads the clock or randomness.
//!
//! It goes by the tokens, so it sees every clause in every dialect. A plan would not do: DataFusion
//! has evaluated a table function's arguments by the time that there is one.

use datafusion::logical_expr::Volatility;
use datafusion::sql::sqlparser::tokenizer::Token;
use skewless_core::{Error, Result, Value};

use crate::text::{Cursor, Dialect};
use crate::{QueryText, Values};

/// These need no brackets.
const CLOCK_KEYWORDS: &[&str] = &["current_date", "current_time", "current_timestamp"];
const LOCAL_CLOCK_KEYWORDS: &[&str] = &["localtime", "localtimestamp"];
const CLOCK_FUNCTIONS: &str = "\
    clock_timestamp curdate current_date current_datetime current_localtime current_localtimestamp \
    current_time current_timestamp curtime get_current_time get_current_timestamp getdate getutcdate \
    localtime localtimestamp now now64 statement_timestamp sysdate sysdatetime sysdatetimeoffset \
    systimestamp sysutcdatetime timeofday today transaction_timestamp utc_date utc_time utc_timestamp \
    yesterday";
/// Given no time, these mean the present.
const CLOCK_WHEN_EMPTY: &str = "date datetime julianday time unix_timestamp unixepoch";
/// Given one argument, these take the present for the other.
const CLOCK_WHEN_SINGLE: &str = "age strftime";
const RANDOM_FUNCTIONS: &str = "\
    array_sample array_shuffle gen_random_bytes gen_random_uuid gen_salt generate_uuid generateuuidv4 \
    newid nextval normal_rand rand randn random random_bytes random_normal randomblob shuffle sys_guid \
    uuid uuid_generate_v1 uuid_generate_v1mc uuid_generate_v4 uuid_generate_v7 uuidv4 uuidv7";
/// Types and functions that read a string as a time.
const READ_TIMES: &[&str] = &[
    "date",
    "datetime",
    "julianday",
    "strftime",
    "time",
    "timestamp",
    "timestamptz",
    "timetz",
    "to_date",
    "to_timestamp",
    "unixepoch",
];
const SAMPLING_METHODS: &[&str] = &["bernoulli", "block", "reservoir", "row", "system"];

#[derive(Clone, Copy, PartialEq)]
enum Reads {
    Clock,
    Randomness,
}

/// One way in which a query would change from run to run.
pub(crate) struct Unrepeatable {
    spelling: String,
    reads: Reads,
}

impl Unrepeatable {
    pub fn of_relative_time(text: &str) -> Unrepeatable {
        Unrepeatable { spelling: format!("'{text}'"), reads: Reads::Clock }
    }

    pub fn refusal(&self) -> Error {
        let (what, hint) = match self.reads {
            Reads::Clock => {
                ("reads the clock", "for the time, use `$as_of`, with `every = \"1d\"`")
            }
            Reads::Randomness => (
                "is random",
                "use a hash of a key; join `$as_of` to the key for another draw in each snapshot",
            ),
        };
        let name = &self.spelling;
        Error::definition(format!("`{name}` {what}, so training and serving would differ"))
            .hint(hint)
    }
}

impl QueryText {
    /// Refuses a warehouse's query whose text shows that it reads the clock or randomness.
    pub fn check_repeatable(&self, values: &Values) -> Result<()> {
        check(self, values, |_| None)
    }
}

/// `known` gives the volatility of the functions that the engine has, by their names in lower case.
pub(crate) fn check(
    text: &QueryText,
    values: &Values,
    known: impl Fn(&str) -> Option<Volatility>,
) -> Result<()> {
    let found =
        text.cursors().find_map(|token| unrepeatable(token, text.dialect(), values, &known));
    found.map_or(Ok(()), |found| Err(found.refusal()))
}

fn unrepeatable(
    token: Cursor<'_>,
    dialect: Dialect,
    values: &Values,
    known: &impl Fn(&str) -> Option<Volatility>,
) -> Option<Unrepeatable> {
    let string = || relative_time(token, values).filter(|_| is_read_as_time(token, dialect));
    call(token, known)
        .or_else(|| keyword(token, dialect))
        .or_else(|| string().map(Unrepeatable::of_relative_time))
}

fn call(token: Cursor<'_>, known: &impl Fn(&str) -> Option<Volatility>) -> Option<Unrepeatable> {
    let name = token.word()?.to_lowercase();
    if *token.next().token() != Token::LParen {
        return None;
    }
    let is_among = |names: &str| names.split(' ').any(|each| each == name);
    let arguments = || token.next().next().siblings();
    let is_empty = arguments().next().is_none();
    let is_single = arguments().all(|each| *each.token() != Token::Comma);
    // There it names a table and its columns.
    if !is_empty && token.previous().is_any(&["as", "with"]) {
        return None;
    }
    let reads = match known(&name) {
        Some(Volatility::Immutable) => return None,
        Some(Volatility::Stable) => Reads::Clock,
        Some(Volatility::Volatile) => Reads::Randomness,
        None if is_among(CLOCK_FUNCTIONS) || (is_empty && is_among(CLOCK_WHEN_EMPTY)) => {
            Reads::Clock
        }
        None if is_single && is_among(CLOCK_WHEN_SINGLE) => Reads::Clock,
        None if is_among(RANDOM_FUNCTIONS) || (is_empty && name == "uuid_string") => {
            Reads::Randomness
        }
        None => return None,
    };
    Some(Unrepeatable { spelling: format!("{name}()"), reads })
}

fn keyword(token: Cursor<'_>, dialect: Dialect) -> Option<Unrepeatable> {
    let (before, after) = (token.previous(), token.next());
    if *before.token() == Token::Period || before.is_any(&["as"]) {
        return None;
    }
    let is_clock = match dialect {
        Dialect::BigQuery => token.is_any(&["current_datetime"]),
        // Time travel: `AT (OFFSET => -60)`.
        Dialect::Snowflake => token.is_any(&["offset"]) && *after.token() == Token::RArrow,
        Dialect::Unknown => token.is_any(&["sysdate", "systimestamp"]),
        Dialect::DataFusion | Dialect::Postgres => false,
    };
    let is_local_clock = dialect != Dialect::BigQuery && token.is_any(LOCAL_CLOCK_KEYWORDS);
    let reads = match is_clock || is_local_clock || token.is_any(CLOCK_KEYWORDS) {
        true => Reads::Clock,
        false => is_sample(token).then_some(Reads::Randomness)?,
    };
    Some(Unrepeatable { spelling: token.word()?.to_owned(), reads })
}

/// Whether a clause that samples a table's rows starts here.
pub(crate) fn is_sample(token: Cursor<'_>) -> bool {
    let (before, after) = (token.previous(), token.next());
    let is_name = matches!(before.token(), Token::Comma | Token::Period)
        || before.is_any(&["as", "from", "join", "with"]);
    let takes_share = matches!(after.token(), Token::LParen | Token::Number(..))
        || after.is_any(SAMPLING_METHODS);
    // PostgreSQL's plans show it as `Sampling:`.
    (token.is_any(&["sampling"]) && *after.token() == Token::Colon)
        || (!is_name
            && (token.is_any(&["tablesample"]) || (token.is_any(&["sample"]) && takes_share)))
}

/// A string, or a parameter's, that means a time relative to the present if it is read as a time.
pub(crate) fn relative_time<'a>(token: Cursor<'a>, values: &'a Values) -> Option<&'a str> {
    let of_value = |value| if let Value::String(text) = value { Some(text) } else { None };
    let texts: Vec<_> = match token.parameter().and_then(|name| values.get(name)) {
        Some(column) => match column.get(0) {
            Value::List(list) => list.iter().filter_map(of_value).collect(),
            value => Vec::from_iter(of_value(value)),
        },
        None => Vec::from_iter(token.string()),
    };
    let is_relative = |word: &str| {
        ["now", "today", "tomorrow", "yesterday"].iter().any(|each| word.eq_ignore_ascii_case(each))
    };
    texts.into_iter().find(|text| text.split(|c: char| !c.is_alphabetic()).any(is_relative))
}

/// Whether a string is cast to a time, or handed to a function that parses times.
fn is_read_as_time(string: Cursor<'_>, dialect: Dialect) -> bool {
    let before = string.previous();
    // PostgreSQL is asked what such a comparison means, and our other dialects have no such words.
    let is_ordered = |token: Cursor<'_>| {
        dialect == Dialect::Unknown
            && matches!(token.token(), Token::Lt | Token::LtEq | Token::Gt | Token::GtEq)
    };
    // As in `('now'::text)::date`, it may pass through brackets and text on its way.
    let mut after = string.next();
    while matches!(after.token(), Token::DoubleColon | Token::RParen)
        || after.is_any(&["cstring", "text", "varchar"])
    {
        after = after.next();
    }
    let is_cast = match after.is_any(&["as"]) {
        true => {
            after.caller().is_any(&["cast", "try_cast", "safe_cast"])
                && after.next().is_any(READ_TIMES)
        }
        false => *after.previous().token() == Token::DoubleColon && after.is_any(READ_TIMES),
    };
    let is_argument =
        matches!(before.token(), Token::LParen | Token::Comma) && !string.caller().is_any(&["in"]);
    // In `(… WHERE kind = 'today')::date`, the cast isn't the string's.
    (is_cast && (is_argument || *string.next().token() != Token::RParen))
        || (is_argument && string.caller().is_any(READ_TIMES))
        || before.is_any(READ_TIMES)
        || is_ordered(before)
        || is_ordered(string.next())
}
