//! Assignment, unpacking and subscripts.

use ruff_python_ast::{Expr, ExprSubscript, StmtAugAssign};

use super::lowering::{Flow, Lowering};
use super::value::{Arguments, Static, Value};

/// A container, and its key or the three parts of a slice.
struct Subscript<'a>(Vec<Value<'a>>);

impl<'a> Lowering<'a, '_> {
    pub(super) fn assign(&mut self, target: &'a Expr, value: Value<'a>) -> Flow<()> {
        self.at(target, |this| {
            let targets = match target {
                Expr::Name(name) => return this.write(&name.id, Some(value)),
                Expr::Starred(rest) => return this.assign(&rest.value, value),
                Expr::Subscript(written) => {
                    let subscript = this.subscript(written)?;
                    return this.access("set", subscript, Some(value)).map(drop);
                }
                Expr::Tuple(tuple) => &tuple.elts,
                Expr::List(list) => &list.elts,
                _ => return this.refuse_with("an attribute can't be assigned to", "use a dict"),
            };
            let items =
                this.unpack(value, targets.len(), targets.iter().position(Expr::is_starred_expr))?;
            targets.iter().zip(items).try_for_each(|(target, item)| this.assign(target, item))
        })
    }

    /// So many values, of which the one at `star` is a list of any others.
    pub(super) fn unpack(
        &mut self,
        value: Value<'a>,
        count: usize,
        star: Option<usize>,
    ) -> Flow<Vec<Value<'a>>> {
        if let (Value::Tuple(tuple), None) = (&value, star)
            && tuple.items.len() == count
        {
            return Ok(tuple.items.clone());
        }
        let (count, plain) = (count as i64, count as i64 - i64::from(star.is_some()));
        let items = self.call_builtin("_unpacked", [value, plain.into(), star.is_some().into()])?;
        let item = |at: i64| match star.map(|star| at.cmp(&(star as i64))) {
            Some(std::cmp::Ordering::Equal) => {
                self.call_builtin("_starred", [items.clone(), at.into(), (count - 1 - at).into()])
            }
            Some(std::cmp::Ordering::Greater) => {
                self.call_method("__getitem__", [items.clone(), (at - count).into()])
            }
            _ => self.call_builtin("_at", [items.clone(), at.into()]),
        };
        (0..count).map(item).collect()
    }

    pub(super) fn update(&mut self, statement: &'a StmtAugAssign) -> Flow<()> {
        let updated = |this: &mut Self, old: Value<'a>| {
            let operand = this.expression(&statement.value)?;
            this.binary(statement.op, true, old, operand)
        };
        if let Expr::Subscript(written) = &*statement.target {
            let subscript = self.subscript(written)?;
            let old = self.access("get", Subscript(subscript.0.clone()), None)?;
            let new = updated(self, old)?;
            return self.access("set", subscript, Some(new)).map(drop);
        }
        let old = self.expression(&statement.target)?;
        let new = updated(self, old)?;
        self.assign(&statement.target, new)
    }

    pub(super) fn delete(&mut self, target: &'a Expr) -> Flow<()> {
        match target {
            Expr::Name(name) => self.write(&name.id, None),
            Expr::Subscript(written) => {
                let subscript = self.subscript(written)?;
                self.access("del", subscript, None).map(drop)
            }
            _ => self.refuse("only a name or a subscript can be deleted"),
        }
    }

    pub(super) fn item(&mut self, written: &'a ExprSubscript) -> Flow<Value<'a>> {
        let subscript = self.subscript(written)?;
        match &subscript.0[..] {
            [only] => return Ok(only.clone()),
            [Value::Tuple(tuple), index] => {
                let at = index
                    .as_int()
                    .map(|at| if at < 0 { at + tuple.items.len() as i64 } else { at });
                if let Some(item) = at.and_then(|at| tuple.items.get(usize::try_from(at).ok()?)) {
                    return Ok(item.clone());
                }
            }
            _ => {}
        }
        self.access("get", subscript, None)
    }

    /// A type such as `list[float]` has no key.
    fn subscript(&mut self, written: &'a ExprSubscript) -> Flow<Subscript<'a>> {
        let container = self.expression(&written.value)?;
        if let Some(Static::Annotation | Static::Builtin(_)) = container.as_static() {
            return Ok(Subscript(vec![Static::Annotation.into()]));
        }
        let keys = match &*written.slice {
            Expr::Slice(slice) => {
                [&slice.lower, &slice.upper, &slice.step].map(Option::as_deref).to_vec()
            }
            key => vec![Some(key)],
        };
        let keys = keys.into_iter().map(|key| self.optional(key));
        [Ok(container)].into_iter().chain(keys).collect::<Flow<_>>().map(Subscript)
    }

    /// Calls `__getitem__`, `__setslice__`, or the like.
    fn access(
        &mut self,
        verb: &str,
        Subscript(mut positional): Subscript<'a>,
        value: Option<Value<'a>>,
    ) -> Flow<Value<'a>> {
        let name = format!("__{verb}{}__", if positional.len() > 2 { "slice" } else { "item" });
        positional.extend(value);
        self.call_method(&name, Arguments { positional, ..Arguments::default() })
    }
}
