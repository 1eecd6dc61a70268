//! Reads a function's signature from its tokens, which the compiler has already found well formed.

use proc_macro::{Delimiter, Group, Ident, Span, TokenStream, TokenTree};

pub struct Signature {
    pub function: Ident,
    /// The name in expressions.
    pub name: String,
    pub parameters: Vec<(String, TokenStream)>,
    pub returns: TokenStream,
    pub docs: Vec<TokenStream>,
}

pub struct Mistake {
    pub span: Span,
    pub message: &'static str,
}

type Result<T> = std::result::Result<T, Mistake>;

fn refuse<T>(token: &TokenTree, message: &'static str) -> Result<T> {
    Err(Mistake { span: token.span(), message })
}

impl Signature {
    pub fn parse(options: TokenStream, item: TokenStream) -> Result<Signature> {
        let tokens = Vec::from_iter(item);
        let keyword = tokens.iter().position(|token| is(token, "fn")).unwrap_or(tokens.len());
        let (head, [_, name @ TokenTree::Ident(function), rest @ .., _body]) =
            tokens.split_at(keyword)
        else {
            let message = "`#[transform]` goes on a function";
            return Err(Mistake { span: Span::call_site(), message });
        };
        if let Some(token) = head.iter().find(|token| is(token, "async") || is(token, "unsafe")) {
            return refuse(token, "a transform can't be `async` or `unsafe`");
        }

        let opening = rest.iter().position(|token| inside(token, Delimiter::Parenthesis).is_some());
        let (generics, rest) = rest.split_at(opening.unwrap_or_default());
        only_lifetimes(generics)?;
        let returns = match rest {
            [_, dash, _, returns @ ..] if is(dash, "-") => returns,
            _ => return refuse(name, "a transform must return a value"),
        };
        let returns = returns.iter().take_while(|token| !is(token, "where")).cloned();
        let parameters = inside(&rest[0], Delimiter::Parenthesis).unwrap_or_default();

        Ok(Signature {
            function: function.clone(),
            name: name_option(options)?.unwrap_or_else(|| unraw(function)),
            parameters: split_at_commas(&parameters).map(parameter).collect::<Result<_>>()?,
            returns: nameable(returns)?,
            docs: head.iter().filter_map(doc).collect(),
        })
    }
}

fn name_option(options: TokenStream) -> Result<Option<String>> {
    match &Vec::from_iter(options)[..] {
        [] => Ok(None),
        [key, equals, value] if is(key, "name") && is(equals, "=") => {
            let literal = value.to_string();
            let name = literal.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
            match name.filter(|name| is_word(name)) {
                Some(name) => Ok(Some(name.to_owned())),
                None => refuse(value, "the name must be a word in quotes, such as \"size\""),
            }
        }
        [first, ..] => refuse(first, "the only option is `name = \"...\"`"),
    }
}

fn is_word(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_numeric())
        && name.chars().all(|letter| letter.is_alphanumeric() || letter == '_')
}

fn only_lifetimes(generics: &[TokenTree]) -> Result<()> {
    let names_a_type = |pair: &&[_]| matches!(pair[1], TokenTree::Ident(_)) && !is(&pair[0], "'");
    match generics.windows(2).find(names_a_type) {
        Some(pair) => refuse(&pair[1], GENERIC),
        None => Ok(()),
    }
}

const GENERIC: &str = "a transform can't be generic: write a function for each type, and give \
                       them one name with `#[transform(name = \"...\")]`";

/// Commas between angle brackets belong to a type.
fn split_at_commas(tokens: &[TokenTree]) -> impl Iterator<Item = &[TokenTree]> {
    let mut depth = 0;
    let separates = move |token: &TokenTree| {
        depth += i32::from(is(token, "<")) - i32::from(is(token, ">"));
        depth <= 0 && is(token, ",")
    };
    tokens.split(separates).filter(|tokens| !tokens.is_empty())
}

fn parameter(tokens: &[TokenTree]) -> Result<(String, TokenStream)> {
    match tokens {
        [hash, _attribute, rest @ ..] if is(hash, "#") => parameter(rest),
        [keyword, rest @ ..] if is(keyword, "mut") => parameter(rest),
        [TokenTree::Ident(name), colon, ty @ ..] if is(colon, ":") => {
            Ok((unraw(name), nameable(ty.iter().cloned())?))
        }
        _ => refuse(&tokens[0], "each parameter of a transform must be a plain `name: Type`"),
    }
}

/// The type as it can be written outside the function, where its lifetimes have no names.
fn nameable(ty: impl IntoIterator<Item = TokenTree>) -> Result<TokenStream> {
    let mut after_quote = false;
    let rewrite = |token: TokenTree| {
        let is_lifetime = std::mem::replace(&mut after_quote, is(&token, "'"));
        match &token {
            _ if is(&token, "impl") => refuse(&token, GENERIC),
            _ if is_lifetime && !is(&token, "static") => Ok(Ident::new("_", token.span()).into()),
            TokenTree::Group(group) => {
                let mut rewritten = Group::new(group.delimiter(), nameable(group.stream())?);
                rewritten.set_span(group.span());
                Ok(rewritten.into())
            }
            _ => Ok(token),
        }
    };
    ty.into_iter().map(rewrite).collect()
}

/// The text of `[doc = text]`.
fn doc(attribute: &TokenTree) -> Option<TokenStream> {
    match &inside(attribute, Delimiter::Bracket)?[..] {
        [key, equals, text @ ..] if is(key, "doc") && is(equals, "=") => {
            Some(text.iter().cloned().collect())
        }
        _ => None,
    }
}

fn inside(token: &TokenTree, delimiter: Delimiter) -> Option<Vec<TokenTree>> {
    match token {
        TokenTree::Group(group) if group.delimiter() == delimiter => {
            Some(Vec::from_iter(group.stream()))
        }
        _ => None,
    }
}

fn is(token: &TokenTree, text: &str) -> bool {
    matches!(token, TokenTree::Ident(_) | TokenTree::Punct(_)) && token.to_string() == text
}

fn unraw(name: &Ident) -> String {
    name.to_string().trim_start_matches("r#").to_owned()
}
