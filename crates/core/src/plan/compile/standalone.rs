//! One expression by itself, outside any model, for trying a transform.

use std::collections::BTreeMap;

use super::builder::Builder;
use super::expression::{Expression, Form};
use super::operators::{is_users, overloads};
use super::parser;
use crate::plan::{Exports, Plan};
use crate::{Field, Result, Type};

impl Plan {
    /// A plan whose one feature is the expression.
    pub fn of_expression(text: &str, fields: Vec<Field>, exports: &[Exports]) -> Result<Plan> {
        let mut builder = Builder::new("expression", text, &|_| None, exports);
        for field in fields {
            builder.declare_field(field, &[])?;
        }
        let slot = builder.define(text, text, &["derive"])?;
        builder.draft.feature(text, slot, false);
        Ok(builder.finish())
    }

    /// The names in an expression, as they appear, each with the types that the functions which
    /// it is passed to take. A name that is passed to none has no types.
    pub fn uses_of(text: &str, exports: &[Exports]) -> Result<Vec<(String, Vec<Type>)>> {
        let (mut order, mut types) = (Vec::new(), BTreeMap::<&str, Vec<Type>>::new());
        let tree = parser::parse(text)?;
        let mut pending = vec![(&tree, Vec::new())];
        while let Some((expression, taken_as)) = pending.pop() {
            match expression {
                Expression::Name(name) => {
                    let known = types.entry(name).or_insert_with(|| {
                        order.push(name);
                        Vec::new()
                    });
                    // An int is also taken where a float is.
                    if known.is_empty()
                        || (*known == [Type::Float] && taken_as.contains(&Type::Int))
                    {
                        *known = taken_as;
                    }
                }
                Expression::Apply { form, args, .. } => {
                    let called = match form {
                        Form::Call(name) => overloads(exports, name, is_users(exports, name)).ok(),
                        Form::Standard(name) => overloads(exports, name, false).ok(),
                        _ => None,
                    };
                    for (index, arg) in args.iter().enumerate().rev() {
                        let takes = |ty: &Type| {
                            let mut signatures = called.iter().flatten().map(|(_, it)| it);
                            signatures
                                .any(|it| it.parameters.get(index).is_some_and(|it| it.ty == *ty))
                        };
                        pending.push((arg, Type::ALL.into_iter().filter(takes).collect()));
                    }
                }
                Expression::Null | Expression::Literal(_) => {}
            }
        }
        Ok(order.into_iter().map(|name| (name.clone(), types[name.as_str()].clone())).collect())
    }
}
