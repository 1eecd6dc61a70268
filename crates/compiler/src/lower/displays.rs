//! Tuples, lists, sets and dicts that are written out. Constant items come from the module's data.

use ruff_python_ast::{Comprehension, Expr, ExprDict};

use super::lowering::{Flow, Lowering, TOO_LARGE};
use super::value::Value;
use crate::types::Kind;

/// More than a file has room to write out, so only doubling gets there.
const MOST_ITEMS: usize = 1 << 21;

impl<'a> Lowering<'a, '_> {
    pub(super) fn tuple(&mut self, items: &'a [Expr]) -> Flow<Value<'a>> {
        let (known, more) = self.spread(items, false)?;
        match self.joined(known, more)? {
            Value::Tuple(tuple) if tuple.size > MOST_ITEMS => self.refuse(TOO_LARGE),
            tuple => Ok(tuple),
        }
    }

    pub(super) fn list(&mut self, items: &'a [Expr]) -> Flow<Value<'a>> {
        let all = self.tuple(items)?;
        match &all {
            Value::Tuple(tuple)
                if !all.is_or_holds_static() && (tuple.items.len() < 2 || !all.is_literal()) =>
            {
                Ok(self.sequence(Kind::List, tuple.site, &tuple.items).into())
            }
            _ => {
                let all = self.data(&all)?;
                self.call_builtin("list", [all.into()])
            }
        }
    }

    pub(super) fn set(&mut self, items: &'a [Expr]) -> Flow<Value<'a>> {
        let set = self.call_builtin("set", [])?;
        for run in items.chunk_by(|a, b| !a.is_starred_expr() && !b.is_starred_expr()) {
            let items = if let [Expr::Starred(only)] = run {
                self.expression(&only.value)?
            } else {
                self.tuple(run)?
            };
            self.call_method("update", [set.clone(), items])?;
        }
        Ok(set)
    }

    pub(super) fn dict(&mut self, written: &'a ExprDict) -> Flow<Value<'a>> {
        let dict = self.call_builtin("_new_dict", [])?;
        for run in written.items.chunk_by(|a, b| a.key.is_some() && b.key.is_some()) {
            let mut pairs = Vec::new();
            for entry in run {
                let pair = entry
                    .key
                    .iter()
                    .chain([&entry.value])
                    .map(|it| self.expression(it))
                    .collect::<Flow<Vec<_>>>()?;
                pairs.push(if let [other] = &pair[..] {
                    other.clone()
                } else {
                    Value::tuple(self.site(), pair)
                });
            }
            let entries = if run[0].key.is_some() {
                Value::tuple(self.site(), pairs)
            } else {
                pairs.remove(0)
            };
            self.call_builtin("_add_entries", [dict.clone(), entries])?;
        }
        Ok(dict)
    }

    /// A comprehension, as a generator that is given to one of the library's functions.
    pub(super) fn collect(
        &mut self,
        into: &str,
        clauses: &'a [Comprehension],
        key: Option<&'a Expr>,
        item: &'a Expr,
    ) -> Flow<Value<'a>> {
        let items = self.comprehension(clauses, key, item)?;
        self.call_builtin(into, [items])
    }
}
