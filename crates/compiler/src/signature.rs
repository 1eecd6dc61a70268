//! Finds a file's transforms, and reads their types from their annotations.

use ruff_python_ast::{Expr, Operator, ParameterWithDefault, Stmt, StmtFunctionDef};
use ruff_text_size::Ranged;
use skewless_core::{Error, Parameter, Result, Signature, Type};

use crate::parse::Source;

const TYPES: &str = "the types are bool, int, float, str, datetime, date, list[int], list[float] and list[str], each with `| None` if need be";

/// A function with so many of its parameters. Each that has a default makes another.
pub struct Transform<'a> {
    pub definition: &'a StmtFunctionDef,
    name: &'a str,
    pub parameters: Vec<(&'a str, Annotation)>,
    pub result: Annotation,
}

#[derive(Clone, Copy)]
pub struct Annotation {
    pub ty: Type,
    /// For a `date` or an array, which have a column's type but aren't its usual class.
    pub is_other_class: bool,
    pub is_optional: bool,
    pub has_optional_items: bool,
}

impl Annotation {
    pub fn of(ty: Type) -> Annotation {
        Annotation { ty, is_other_class: false, is_optional: false, has_optional_items: false }
    }

    /// As the library and the runtime know the type.
    pub fn letter(self) -> &'static str {
        match self.ty {
            Type::Bool => "b",
            Type::Int => "i",
            Type::Float => "f",
            Type::String => "s",
            Type::Timestamp => "t",
            Type::IntList => "I",
            Type::FloatList => "F",
            Type::StringList => "S",
        }
    }
}

impl Transform<'_> {
    pub fn signature(&self) -> Signature {
        let parameter =
            |(name, it): &(&str, Annotation)| Parameter { name: (*name).into(), ty: it.ty };
        let first = self.definition.body.first().and_then(Stmt::as_expr_stmt);
        let doc = first
            .and_then(|it| it.value.as_string_literal_expr())
            .map_or("", |it| it.value.to_str());
        Signature {
            name: self.name.into(),
            parameters: self.parameters.iter().map(parameter).collect(),
            returns: self.result.ty,
            doc: Vec::from_iter(doc.trim().lines().map(str::trim)).join("\n").replace('\0', ""),
        }
    }
}

pub fn transforms<'a>(source: &'a Source<'a>) -> Result<Vec<Transform<'a>>> {
    let mut all: Vec<Transform<'a>> = Vec::new();
    for definition in source.tree.body.iter().filter_map(Stmt::as_function_def_stmt) {
        let Some(name) = exported_name(source, definition)? else { continue };
        let (at, all_parameters) = (definition.name.start(), &definition.parameters);
        let needs_keyword = all_parameters.kwonlyargs.iter().any(|it| it.default.is_none());
        if all_parameters.vararg.is_some() || all_parameters.kwarg.is_some() || needs_keyword {
            let error = source
                .refuse(at, "a transform is called with one column for each parameter, in order");
            return Err(error.hint("name each parameter, with no `*`"));
        }
        let Some(result) = &definition.returns else {
            return Err(source
                .refuse(at, format!("`{name}` doesn't say what it returns"))
                .hint(format!("add `-> TYPE`; {TYPES}")));
        };
        let result = annotation(source, result, 0)?;
        let positional =
            Vec::from_iter(all_parameters.posonlyargs.iter().chain(&all_parameters.args));
        let parameters =
            positional.iter().map(|it| parameter(source, it)).collect::<Result<Vec<_>>>()?;
        for count in positional.iter().filter(|it| it.default.is_none()).count()..=positional.len()
        {
            let transform =
                Transform { definition, name, parameters: parameters[..count].to_vec(), result };
            let types =
                |it: &Transform<'_>| Vec::from_iter(it.parameters.iter().map(|(_, it)| it.ty));
            if all.iter().any(|other| other.name == name && types(other) == types(&transform)) {
                let error =
                    source.refuse(at, format!("`{}` is defined twice", transform.signature()));
                return Err(error
                    .hint("transforms that share a name must differ in their parameters' types"));
            }
            all.push(transform);
        }
    }
    Ok(all)
}

fn parameter<'a>(
    source: &Source<'_>,
    parameter: &'a ParameterWithDefault,
) -> Result<(&'a str, Annotation)> {
    let name = parameter.name().as_str();
    let Some(written) = parameter.annotation() else {
        let error = source.refuse(parameter.start(), format!("the parameter `{name}` has no type"));
        return Err(error.hint(format!("write `{name}: TYPE`; {TYPES}")));
    };
    let mut annotation = annotation(source, written, 0)?;
    annotation.is_optional |= parameter.default().is_some_and(Expr::is_none_literal_expr);
    Ok((name, annotation))
}

/// What expressions call the function, if it has `@transform`.
fn exported_name<'a>(
    source: &Source<'_>,
    definition: &'a StmtFunctionDef,
) -> Result<Option<&'a str>> {
    for decorator in &definition.decorator_list {
        let call = decorator.expression.as_call_expr();
        if original_name(source, call.map_or(&decorator.expression, |call| &call.func))
            != Some("transform")
        {
            continue;
        }
        let Some(name) = call.and_then(|call| call.arguments.find_keyword("name")) else {
            return Ok(Some(&definition.name));
        };
        let is_word = |text: &&str| {
            !text.is_empty() && text.chars().all(|it| it.is_alphanumeric() || it == '_')
        };
        let text = name.value.as_string_literal_expr().map(|it| it.value.to_str()).filter(is_word);
        return text
            .map(Some)
            .ok_or_else(|| source.refuse(name.start(), "`name` must be one word, in quotes"));
    }
    Ok(None)
}

/// The last part of a dotted name, or what a name stood for before `import … as`.
fn original_name<'e>(source: &'e Source<'_>, expression: &'e Expr) -> Option<&'e str> {
    let Expr::Name(name) = expression else { return Some(&expression.as_attribute_expr()?.attr) };
    let imported =
        source.tree.body.iter().filter_map(Stmt::as_import_from_stmt).flat_map(|it| &it.names);
    let mut renamed = imported.filter(|alias| alias.asname.as_deref() == Some(&name.id));
    Some(renamed.next().map_or(&name.id, |alias| &alias.name))
}

/// What `Vector = list[float]` or `type Vector = …` gives a name.
fn alias<'s>(source: &'s Source<'_>, name: &str) -> Option<&'s Expr> {
    source.tree.body.iter().find_map(|statement| {
        let (target, value) = match statement {
            Stmt::Assign(it) => (&it.targets[0], &*it.value),
            Stmt::AnnAssign(it) => (&*it.target, it.value.as_deref()?),
            Stmt::TypeAlias(it) => (&*it.name, &*it.value),
            _ => return None,
        };
        (target.as_name_expr()?.id == name).then_some(value)
    })
}

fn annotation(source: &Source<'_>, written: &Expr, depth: usize) -> Result<Annotation> {
    read(source, written, depth).ok_or_else(|| unknown(source, written))
}

fn unknown(source: &Source<'_>, written: &Expr) -> Error {
    let text = &source.file.text[written.range()];
    source.refuse(written.start(), format!("no column has the type `{text}`")).hint(match text {
        _ if text.contains("timedelta") => "use a float of seconds, with `.total_seconds()`",
        _ if text.contains("Series") || text.contains("DataFrame") => {
            "a transform takes one row: write `float` for a column of floats"
        }
        _ => TYPES,
    })
}

fn read(source: &Source<'_>, written: &Expr, depth: usize) -> Option<Annotation> {
    const DEEPEST: usize = 12;
    let inner = |written| read(source, written, Some(depth + 1).filter(|depth| *depth < DEEPEST)?);
    let other_class = |ty| Some(Annotation { is_other_class: true, ..Annotation::of(ty) });
    match written {
        Expr::StringLiteral(text) if depth < DEEPEST && text.value.len() < 200 => read(
            source,
            ruff_python_parser::parse_expression(text.value.to_str()).ok()?.expr(),
            depth + 1,
        ),
        Expr::BinOp(union) if union.op == Operator::BitOr => {
            either([&*union.left, &union.right], inner)
        }
        Expr::Subscript(generic) => {
            let arguments = generic
                .slice
                .as_tuple_expr()
                .map_or(std::slice::from_ref(&*generic.slice), |it| &it.elts);
            match (original_name(source, &generic.value)?, arguments) {
                ("Optional", [only]) => Some(Annotation { is_optional: true, ..inner(only)? }),
                ("Union", all) => either(all, inner),
                ("Annotated", [first, ..]) => inner(first),
                ("Literal", all) if all.iter().all(Expr::is_string_literal_expr) => {
                    Some(Annotation::of(Type::String))
                }
                ("NDArray", [item]) => {
                    other_class(inner(item).filter(|it| it.ty.is_number())?.ty.list()?)
                }
                ("list" | "List" | "Sequence" | "Iterable", [item])
                | ("tuple" | "Tuple", [item, Expr::EllipsisLiteral(_)]) => {
                    let item = inner(item)?;
                    Some(Annotation {
                        has_optional_items: item.is_optional,
                        ..Annotation::of(item.ty.list()?)
                    })
                }
                _ => None,
            }
        }
        _ => match original_name(source, written)? {
            "bool" => Some(Annotation::of(Type::Bool)),
            "int" | "int64" => Some(Annotation::of(Type::Int)),
            "float" | "float64" => Some(Annotation::of(Type::Float)),
            "str" => Some(Annotation::of(Type::String)),
            "datetime" => Some(Annotation::of(Type::Timestamp)),
            "date" => other_class(Type::Timestamp),
            "ndarray" | "NDArray" => other_class(Type::FloatList),
            name => inner(alias(source, name)?),
        },
    }
}

/// `int | float` is a float.
fn either<'e>(
    members: impl IntoIterator<Item = &'e Expr>,
    read: impl Fn(&'e Expr) -> Option<Annotation>,
) -> Option<Annotation> {
    let (nones, others): (Vec<_>, Vec<_>) =
        members.into_iter().partition(|it| it.is_none_literal_expr());
    let others = others.into_iter().map(read).collect::<Option<Vec<_>>>()?;
    let widest = *others.iter().find(|it| it.ty == Type::Float).or(others.first())?;
    let fits =
        |it: &Annotation| it.ty == widest.ty || (it.ty, widest.ty) == (Type::Int, Type::Float);
    let is_optional = !nones.is_empty() || others.iter().any(|it| it.is_optional);
    others.iter().all(fits).then_some(Annotation { is_optional, ..widest })
}
