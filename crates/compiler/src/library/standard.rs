//! `skewless.functions`: a wrapper in Python for each standard function, all of which the runtime has.

use skewless_core::Type;
use skewless_wasm::standard_modules;

use crate::signature::Annotation;

pub(super) fn source() -> String {
    let functions =
        standard_modules().iter().flat_map(|it| it.functions().iter().zip(it.exports()));
    let mut functions = Vec::from_iter(functions);
    // An int fits a float's parameter too, so its own overload must come first.
    let floats = |ty: Type| ty == Type::Float || ty == Type::FloatList;
    functions.sort_by_key(|(it, _)| it.parameters.iter().filter(|it| floats(it.ty)).count());
    let wrapper = |(signature, export): &(&skewless_core::Signature, &String)| {
        let (mut parameters, mut arguments, mut letters) =
            (String::new(), String::new(), String::new());
        for parameter in &signature.parameters {
            let name = if parameter.name == "from" { "start" } else { &parameter.name };
            parameters += &format!("{name}: {} | None, ", annotation(parameter.ty));
            arguments += &format!("_as_cell({name}), ");
            letters += Annotation::of(parameter.ty).letter();
        }
        let (name, returns) = (&signature.name, Annotation::of(signature.returns).letter());
        format!(
            "def {name}({parameters}): return _standard({export:?}, ({arguments}), {letters:?}, {returns:?})\n"
        )
    };
    functions.iter().map(wrapper).collect()
}

fn annotation(ty: Type) -> String {
    match (ty, ty.item()) {
        (_, Some(item)) => format!("_Sequence[{} | None]", annotation(item)),
        (Type::Timestamp, _) => "datetime | date".into(),
        (Type::String, _) => "str".into(),
        _ => ty.to_string(),
    }
}
