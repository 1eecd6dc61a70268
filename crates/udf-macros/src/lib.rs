//! The `#[transform]` attribute. Use it through `skewless-udf`.
//!
//! This crate only takes a signature apart. The code that it stands for is `skewless_udf::export!`,
//! and traits there decide which types are allowed, so aliases work.

mod signature;

use proc_macro::{Delimiter, Group, Literal, Span, TokenStream, TokenTree};

use signature::{Mistake, Signature};

/// Makes a function callable from `derive` expressions, and leaves it an ordinary function.
///
/// `#[transform(name = "size")]` gives it another name there. Functions may share one if their
/// parameter types differ.
#[proc_macro_attribute]
pub fn transform(options: TokenStream, mut function: TokenStream) -> TokenStream {
    function.extend(match Signature::parse(options, function.clone()) {
        Ok(signature) => export(signature),
        Err(mistake) => compile_error(mistake),
    });
    function
}

fn export(signature: Signature) -> TokenStream {
    let parameters = signature.parameters.into_iter().flat_map(|(name, ty)| {
        [Literal::string(&name).into(), Group::new(Delimiter::Parenthesis, ty).into()]
    });
    let docs = signature.docs.into_iter().map(|doc| Group::new(Delimiter::Parenthesis, doc).into());
    let arguments = [
        signature.function.into(),
        Literal::string(&signature.name).into(),
        bracketed(parameters),
        Group::new(Delimiter::Parenthesis, signature.returns).into(),
        bracketed(docs),
    ];
    invoke("::skewless_udf::export!", arguments, Span::call_site())
}

fn compile_error(Mistake { span, message }: Mistake) -> TokenStream {
    invoke("::core::compile_error!", [Literal::string(message).into()], span)
}

fn bracketed(tokens: impl Iterator<Item = TokenTree>) -> TokenTree {
    Group::new(Delimiter::Bracket, tokens.collect()).into()
}

/// `path { arguments }`, reported at `span`.
fn invoke(path: &str, arguments: impl IntoIterator<Item = TokenTree>, span: Span) -> TokenStream {
    let path: TokenStream = path.parse().expect("the path is valid Rust");
    let arguments = Group::new(Delimiter::Brace, arguments.into_iter().collect());
    let place = |mut token: TokenTree| {
        token.set_span(span);
        token
    };
    path.into_iter().chain([arguments.into()]).map(place).collect()
}
