//! Expressions.

use ruff_python_ast::{
    ConversionFlag, Expr, ExprCall, ExprFString, FStringPart, InterpolatedElement,
    InterpolatedStringElement, InterpolatedStringElements, Number, UnaryOp,
};

use super::lowering::{Flow, Lowering};
use super::value::{Data, Operand, Static, Value};
use crate::scopes::Body;
use crate::types::Kind;

impl<'a> Lowering<'a, '_> {
    pub(super) fn expression(&mut self, expression: &'a Expr) -> Flow<Value<'a>> {
        self.at(expression, |this| this.evaluate(expression))
    }

    fn evaluate(&mut self, expression: &'a Expr) -> Flow<Value<'a>> {
        match expression {
            Expr::NoneLiteral(_) => Ok(Value::none()),
            Expr::BooleanLiteral(it) => Ok(it.value.into()),
            Expr::NumberLiteral(it) => self.number(&it.value, 1),
            Expr::StringLiteral(it) => Ok(self.text(it.value.to_str())),
            Expr::BytesLiteral(it) => {
                let bytes = self.constants.text(Kind::Bytes, &Vec::from_iter(it.value.bytes()));
                Ok(Data::new(Kind::Bytes, Operand::Boxed(bytes)).into())
            }
            Expr::EllipsisLiteral(_) => Ok(Static::Annotation.into()),
            Expr::FString(it) => self.f_string(it),
            Expr::Name(it) => self.read(&it.id),
            Expr::Named(it) => {
                let value = self.expression(&it.value)?;
                self.assign(&it.target, value.clone()).map(|()| value)
            }
            Expr::Attribute(it) => {
                let owner = self.expression(&it.value)?;
                self.attribute(&owner, &it.attr)
            }
            Expr::Subscript(it) => self.item(it),
            Expr::Call(it) => self.call_expression(it),
            Expr::Lambda(it) => {
                self.closure("lambda", it.parameters.as_deref(), Body::Expression(&it.body))
            }
            Expr::BinOp(it) => self.arithmetic(it),
            Expr::UnaryOp(it) => match (it.op, &*it.operand) {
                (UnaryOp::USub, Expr::NumberLiteral(size)) => self.number(&size.value, -1),
                (operator, operand) => self.unary(operator, operand),
            },
            Expr::BoolOp(it) => self.first_that_decides(it),
            Expr::Compare(it) => self.comparisons(it),
            Expr::If(it) => self.either(
                |this, otherwise| this.test(&it.test, false, otherwise),
                |this| this.expression(&it.body),
                |this| this.expression(&it.orelse),
            ),
            Expr::Tuple(it) => self.tuple(&it.elts),
            Expr::List(it) => self.list(&it.elts),
            Expr::Set(it) => self.set(&it.elts),
            Expr::Dict(it) => self.dict(it),
            Expr::Generator(it) => self.comprehension(&it.generators, None, &it.elt),
            Expr::ListComp(it) => self.collect("list", &it.generators, None, &it.elt),
            Expr::SetComp(it) => self.collect("set", &it.generators, None, &it.elt),
            Expr::DictComp(it) => {
                self.collect("_dict_of", &it.generators, it.key.as_deref(), &it.value)
            }
            Expr::Yield(it) => {
                let item = self.optional(it.value.as_deref())?;
                self.yield_item(item).map(|()| Value::none())
            }
            Expr::YieldFrom(it) => {
                let items = self.expression(&it.value)?;
                self.for_each(&items, |this, item| this.yield_item(item)).map(|()| Value::none())
            }
            Expr::Slice(_) => {
                self.refuse_with("an array has only one dimension", "use a list of lists")
            }
            Expr::Starred(_) | Expr::Await(_) | Expr::TString(_) | Expr::IpyEscapeCommand(_) => {
                self.refuse("this isn't supported")
            }
        }
    }

    fn number(&mut self, number: &Number, sign: i8) -> Flow<Value<'a>> {
        match number {
            Number::Float(float) => Ok((float * f64::from(sign)).into()),
            Number::Int(int) => match int
                .as_u64()
                .and_then(|size| i64::try_from(i128::from(size) * i128::from(sign)).ok())
            {
                Some(int) => Ok(int.into()),
                None => self.refuse_wide_int(),
            },
            Number::Complex { .. } => {
                self.refuse_with("complex numbers aren't supported", "use two floats")
            }
        }
    }

    pub(super) fn refuse_wide_int<T>(&mut self) -> Flow<T> {
        self.refuse_with(
            "this int needs more than 64 bits",
            "write a float, such as `2.0 ** 64`, or work in 32 bits",
        )
    }

    fn call_expression(&mut self, call: &'a ExprCall) -> Flow<Value<'a>> {
        if let (true, Expr::Name(name)) = (self.is_in_library(), &*call.func)
            && let Some(result) = self.intrinsic(&name.id, &call.arguments.args)?
        {
            return Ok(result);
        }
        let callee = self.expression(&call.func)?;
        if let Some(refused @ Static::Refused(..)) = callee.as_static() {
            return self.refuse_static(refused, "");
        }
        let arguments = self.arguments(&call.arguments)?;
        self.call(&callee, arguments)
    }

    fn f_string(&mut self, string: &'a ExprFString) -> Flow<Value<'a>> {
        let part = |part: &'a FStringPart| match part {
            FStringPart::Literal(text) => Ok(self.text(text)),
            FStringPart::FString(inner) => self.interpolated(&inner.elements),
        };
        let parts = string.value.iter().map(part).collect::<Flow<_>>()?;
        self.concatenated(parts)
    }

    fn interpolated(&mut self, elements: &'a InterpolatedStringElements) -> Flow<Value<'a>> {
        let mut parts = Vec::new();
        for element in elements {
            match element {
                InterpolatedStringElement::Literal(text) => parts.push(self.text(&text.value)),
                InterpolatedStringElement::Interpolation(field) => {
                    parts.extend(field.debug_text.as_ref().map(|shown| self.text(shown.as_str())));
                    parts.push(self.at(field, |this| this.field(field))?);
                }
            }
        }
        self.concatenated(parts)
    }

    fn field(&mut self, field: &'a InterpolatedElement) -> Flow<Value<'a>> {
        let value = self.expression(&field.expression)?;
        let value = match field.conversion {
            ConversionFlag::None if field.debug_text.is_none() || field.format_spec.is_some() => {
                value
            }
            ConversionFlag::Str => self.call_builtin("str", [value])?,
            ConversionFlag::Ascii => self.call_builtin("ascii", [value])?,
            _ => self.call_builtin("repr", [value])?,
        };
        match &field.format_spec {
            Some(spec) => {
                let spec = self.interpolated(&spec.elements)?;
                self.call_builtin("format", [value, spec])
            }
            None => self.call_builtin("str", [value]),
        }
    }

    fn concatenated(&mut self, parts: Vec<Value<'a>>) -> Flow<Value<'a>> {
        let mut parts = parts.into_iter();
        let first = parts.next().unwrap_or_else(|| self.text(""));
        parts.try_fold(first, |all, part| self.call_method("__add__", [all, part]))
    }
}
