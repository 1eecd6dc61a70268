//! The records in a module's custom section, one for each function.

use skewless_core::{Error, Parameter, Result, Signature};
use skewless_udf::abi;

/// Each function's signature and export, in an order that doesn't depend on the linker's.
pub(crate) fn parse(section: &[u8]) -> Result<Vec<(Signature, String)>> {
    let text = String::from_utf8_lossy(section);
    let records = text.split('\0').filter(|record| !record.is_empty());
    let mut functions = records.map(record).collect::<Result<Vec<_>>>()?;
    if functions.is_empty() {
        let hint = "put `#[skewless_udf::transform]` on a function";
        return Err(Error::definition("it declares no functions").hint(hint));
    }

    let identity = |(function, _): &(Signature, String)| {
        let types: Vec<_> = function.parameters.iter().map(|p| p.ty as u8).collect();
        (function.name.clone(), types)
    };
    functions.sort_by_cached_key(identity);
    match functions.windows(2).find(|pair| identity(&pair[0]) == identity(&pair[1])) {
        Some(pair) => Err(Error::definition(format!("it declares `{}` twice", pair[0].0))
            .hint("functions that share a name must differ in their parameter types")),
        None => Ok(functions),
    }
}

fn record(text: &str) -> Result<(Signature, String)> {
    let mut lines = text.lines();
    let mut next_line = || lines.next().unwrap_or_default();
    let (version, export, declaration) = (next_line(), next_line(), next_line());
    if version != abi::VERSION {
        let message =
            format!("it has ABI version {version:.20}, and this release runs {}", abi::VERSION);
        return Err(Error::definition(message).hint("rebuild it with this release's SDK"));
    }
    let doc: Vec<_> = lines.map(|line| line.strip_prefix(' ').unwrap_or(line)).collect();
    let signature = signature(declaration, doc.join("\n").trim())
        .map_err(|error| error.context(format_args!("in the signature `{declaration}`")))?;
    Ok((signature, export.to_owned()))
}

fn signature(declaration: &str, doc: &str) -> Result<Signature> {
    let malformed = || Error::definition("expected the form `name(a: type, b: type) -> type`");
    let word = |text: &str| {
        let text = text.trim();
        let is_word = !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || c == '_');
        is_word.then(|| text.to_owned()).ok_or_else(malformed)
    };
    let parameter = |text: &str| {
        let (name, ty) = text.split_once(':').ok_or_else(malformed)?;
        Ok(Parameter { name: word(name)?, ty: ty.trim().parse()? })
    };

    let (name, rest) = declaration.split_once('(').ok_or_else(malformed)?;
    let (parameters, rest) = rest.split_once(')').ok_or_else(malformed)?;
    let returns = rest.trim().strip_prefix("->").ok_or_else(malformed)?;
    Ok(Signature {
        name: word(name)?,
        parameters: parameters
            .trim()
            .split_terminator(',')
            .map(parameter)
            .collect::<Result<_>>()?,
        returns: returns.trim().parse()?,
        doc: doc.to_owned(),
    })
}
