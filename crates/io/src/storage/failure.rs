//! Puts a store's failures in our own words, since its own quote requests, signatures and keys.
//! For the same reason they are never kept as sources.

use object_store::Error as Failure;
use object_store::client::HttpError;
use skewless_core::{Error, Kind};

use super::cloud::Cloud;
use super::network::{causes, root_cause, with_os_source};
use super::path::Object;

/// The cause for a missing file, wherever it was looked for.
pub(super) fn absent() -> std::io::Error {
    std::io::Error::new(std::io::ErrorKind::NotFound, "there is no such file")
}

/// What a server answered. object_store gives it only as text.
struct Answer {
    status: u16,
    /// Such as `NoSuchBucket`. It is empty if the answer had no body.
    code: String,
}

impl Answer {
    fn of(failure: &Failure) -> Option<Answer> {
        let text = failure.to_string();
        let status = text.split_once("status code: ")?.1.get(..3)?.parse().ok()?;
        let code = text.split_once("<Code>").map_or("", |(_, rest)| rest);
        Some(Answer { status, code: code.chars().take_while(char::is_ascii_alphabetic).collect() })
    }

    fn lacks_bucket(&self) -> bool {
        matches!(&*self.code, "NoSuchBucket" | "ContainerNotFound")
    }
}

/// Whether it is the object that is missing, and not its bucket.
pub(super) fn is_absent(failure: &Failure) -> bool {
    matches!(failure, Failure::NotFound { .. })
        && !Answer::of(failure).is_some_and(|answer| answer.lacks_bucket())
}

pub(super) fn explain(verb: &str, object: &Object, failure: &Failure) -> Error {
    let (cloud, error) = (object.cloud, |cause: &str| Error::io(verb, &object.url(), cause));
    if is_absent(failure) {
        return Error::io(verb, &object.url(), absent());
    }
    if let Some(answer) = Answer::of(failure) {
        let said = format!("{} {}", answer.status, answer.code);
        let said = said.trim_end();
        return match answer.status {
            _ if answer.lacks_bucket() => {
                error("there is no such bucket").hint(cloud.address_hint())
            }
            401 | 403 => error(&format!("the store refused the credentials ({said})"))
                .hint(cloud.credentials_hint()),
            408 | 429 | 500 | 502.. => error(&format!("the store is failing ({said})"))
                .with_kind(Kind::Unavailable)
                .hint("try again"),
            _ => {
                error(&format!("the store refused the request ({said})")).hint(cloud.address_hint())
            }
        };
    }
    let cause = without_variables(cloud, root_cause(failure));
    if causes(failure).any(|cause| cause.is::<HttpError>()) {
        let error = with_os_source(error(&format!("the store can't be reached: {cause}")), failure);
        return error.with_kind(Kind::Unavailable).hint(cloud.address_hint());
    }
    error(&cause).hint(cloud.address_hint())
}

/// A complaint about a setting may quote it.
fn without_variables(cloud: Cloud, text: String) -> String {
    const SHORTEST_SECRET: usize = 6;
    let variables = cloud.variables().into_iter();
    variables
        .filter(|(_, value)| value.len() >= SHORTEST_SECRET)
        .fold(text, |text, (name, value)| text.replace(&value, &format!("${name}")))
}
