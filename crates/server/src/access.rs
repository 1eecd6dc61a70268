//! Who may call: the holder of a token, or without tokens, anything but another site's web page.

use std::net::IpAddr;

use axum::http::header::{AUTHORIZATION, HOST, ORIGIN};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, Method, Request};
use skewless_core::{Error, Result, format};
use skewless_serving::Caller;
use subtle::ConstantTimeEq;

use crate::failure::Failure;

const SHORTEST_SECRET: usize = 16;

#[derive(Clone, Default)]
pub enum Access {
    /// Programs on this machine, and the console. The server must listen on loopback.
    #[default]
    Local,
    /// Whoever can reach the server.
    Anyone,
    Tokens(Vec<Token>),
}

#[derive(Clone)]
pub struct Token {
    caller: Caller,
    may_read: bool,
    may_write: bool,
    secret: Vec<u8>,
}

/// Marks a request that is let through only because its path is open to all.
#[derive(Clone)]
pub(crate) struct Stranger;

impl Access {
    /// Reads `NAME:SCOPE:SECRET`s, with commas or spaces between. No message shows a secret.
    pub fn tokens(text: &str) -> Result<Access> {
        let mut tokens: Vec<Token> = Vec::new();
        for entry in
            text.split(|c: char| c == ',' || c.is_whitespace()).filter(|entry| !entry.is_empty())
        {
            let refuse =
                |why: &str| Err(Error::definition(format!("token {} {why}", tokens.len() + 1)));
            let [name, scope @ ("read" | "write" | "all"), secret] =
                entry.splitn(3, ':').collect::<Vec<_>>()[..]
            else {
                return refuse(
                    "is not NAME:SCOPE:SECRET, with a scope of `read`, `write` or `all`",
                );
            };
            if name.is_empty() || !name.chars().all(|c| c.is_alphanumeric() || "_-.@".contains(c)) {
                return refuse("needs a name of letters, digits, `_`, `-`, `.` and `@`");
            }
            if secret.len() < SHORTEST_SECRET {
                return refuse(&format!(
                    "has a secret of under {SHORTEST_SECRET} characters; `openssl rand -hex 16` makes one"
                ));
            }
            if tokens.iter().any(|token| token.secret == secret.as_bytes()) {
                return refuse("has the secret of an earlier one");
            }
            tokens.push(Token {
                caller: Caller::named(name),
                may_read: scope != "write",
                may_write: scope != "read",
                secret: secret.into(),
            });
        }
        if tokens.is_empty() {
            Err(Error::definition("it holds no token"))
        } else {
            Ok(Access::Tokens(tokens))
        }
    }

    /// Refuses a request, or lets it through with its [`Caller`].
    #[inline]
    pub(crate) fn authorize<B>(&self, request: &mut Request<B>) -> Result<(), Failure> {
        match self.check(request) {
            Err(_) if request.method() != Method::POST && is_open(request.uri().path()) => {
                request.extensions_mut().insert(Stranger);
                Ok(())
            }
            checked => checked,
        }
    }

    #[inline]
    fn check<B>(&self, request: &mut Request<B>) -> Result<(), Failure> {
        let (headers, path) = (request.headers(), request.uri().path());
        let tokens = match self {
            Access::Local => return check_host(headers).and_then(|()| check_origin(headers)),
            Access::Anyone => return check_origin(headers),
            Access::Tokens(tokens) => tokens,
        };
        let given = headers
            .get(AUTHORIZATION)
            .and_then(|value| value.as_bytes().split_at_checked("Bearer ".len()));
        let given = given
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case(b"Bearer "))
            .map(|(_, secret)| secret.trim_ascii());
        let token =
            given.and_then(|given| tokens.iter().find(|token| token.secret.ct_eq(given).into()));
        let token = token.ok_or_else(|| Failure::unknown_caller(given.is_some()))?;
        let (is_allowed, action) = if path.starts_with("/tables/") {
            (token.may_write, "write")
        } else {
            (token.may_read, "read")
        };
        if !is_allowed {
            return Err(Failure::forbidden(format!(
                "the token `{}` may not {action}",
                token.caller.name()
            )));
        }
        request.extensions_mut().insert(token.caller.clone());
        Ok(())
    }
}

/// Probes, and the console's own files, which hold nothing of the project.
fn is_open(path: &str) -> bool {
    let of_model = path.strip_prefix("/models/").and_then(|rest| rest.split_once('/'));
    matches!(path, "/" | "/ping" | "/health")
        || matches!(of_model, Some((_, "health")))
        || path.starts_with("/console/")
}

/// A page can make its own name resolve to this machine, and so count as the same origin.
#[inline]
fn check_host(headers: &HeaderMap) -> Result<(), Failure> {
    let host = headers.get(HOST).map_or(&b"localhost"[..], |host| host.as_bytes());
    let is_local = |name: &str| {
        let name = name.trim_matches(['[', ']']).to_ascii_lowercase();
        name == "localhost" || name.ends_with(".localhost") || name.parse::<IpAddr>().is_ok()
    };
    let is_usual =
        host.strip_prefix(b"127.0.0.1:").is_some_and(|port| port.iter().all(u8::is_ascii_digit));
    if is_usual || Authority::try_from(host).is_ok_and(|authority| is_local(authority.host())) {
        return Ok(());
    }
    Err(Failure::forbidden(format!(
        "without tokens this server answers only to `localhost` or an address, not to `{}`\nhint: set SKEWLESS_TOKENS, or pass --allow-anyone",
        format::excerpt(&String::from_utf8_lossy(host))
    )))
}

/// Browsers say where a request comes from, and other clients say nothing.
#[inline]
fn check_origin(headers: &HeaderMap) -> Result<(), Failure> {
    let is_own = match (headers.get("sec-fetch-site"), headers.get(ORIGIN)) {
        (Some(site), _) => site == "same-origin" || site == "none",
        (None, Some(origin)) => {
            let authority =
                origin.to_str().ok().and_then(|origin| Some(origin.split_once("://")?.1));
            authority.zip(headers.get(HOST)).is_some_and(|(authority, host)| host == authority)
        }
        (None, None) => true,
    };
    if is_own {
        Ok(())
    } else {
        Err(Failure::forbidden("a page from another origin may not call this server".into()))
    }
}
