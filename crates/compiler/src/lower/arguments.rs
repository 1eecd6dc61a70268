//! A call's arguments, and how they meet a function's parameters.

use ruff_python_ast::{self as ast, Expr, Parameters};

use super::lowering::{Flow, Lowering};
use super::value::{Arguments, Value};

pub struct Matched<'a> {
    /// For each parameter that has no `*`, unless it takes its default.
    pub plain: Vec<Option<Value<'a>>>,
    /// What is left for `*args` and `**kwargs`.
    pub rest: Arguments<'a>,
}

impl<'a> Arguments<'a> {
    pub fn all(&self) -> impl Iterator<Item = &Value<'a>> {
        self.positional.iter().chain(&self.more).chain(self.named.iter().map(|(_, value)| value))
    }

    /// The error ends a sentence about the function.
    pub fn matched(&self, parameters: Option<&Parameters>) -> Result<Matched<'a>, String> {
        let none = Parameters::default();
        let parameters = parameters.unwrap_or(&none);
        let (only, places) =
            (parameters.posonlyargs.len(), parameters.posonlyargs.len() + parameters.args.len());
        let (first, extra) = self.positional.split_at(places.min(self.positional.len()));
        if parameters.vararg.is_none() && !extra.is_empty() {
            return Err(format!(
                "takes at most {}",
                skewless_core::format::count(places, "argument")
            ));
        }
        if self.more.is_some() && (parameters.vararg.is_none() || first.len() < places) {
            return Err("can't take a `*` of unknown length".into());
        }
        let mut plain = Vec::from_iter(first.iter().cloned().map(Some));
        plain.resize(places + parameters.kwonlyargs.len(), None);
        let mut rest =
            Arguments { positional: extra.to_vec(), more: self.more.clone(), named: Vec::new() };
        for (name, value) in &self.named {
            let place = parameters.iter_non_variadic_params().position(|it| it.name() == *name);
            match place.filter(|place| *place >= only) {
                Some(place) if plain[place].is_some() => {
                    return Err(format!("is given `{name}` twice"));
                }
                Some(place) => plain[place] = Some(value.clone()),
                None if parameters.kwarg.is_some() => rest.named.push((name, value.clone())),
                None => return Err(format!("has no parameter `{name}`, or it isn't supported")),
            }
        }
        match parameters
            .iter_non_variadic_params()
            .zip(&plain)
            .find(|(it, given)| given.is_none() && it.default.is_none())
        {
            Some((missing, _)) => Err(format!("needs a value for `{}`", missing.name())),
            None => Ok(Matched { plain, rest }),
        }
    }
}

impl<'a> Lowering<'a, '_> {
    pub(super) fn arguments(&mut self, written: &'a ast::Arguments) -> Flow<Arguments<'a>> {
        let (positional, more) = self.spread(&written.args, true)?;
        let mut named = Vec::new();
        for keyword in &written.keywords {
            let Some(name) = &keyword.arg else {
                return self.at(keyword, |this| {
                    this.refuse_with("`**` can't be used in a call", "name each argument")
                });
            };
            named.push((name.as_str(), self.expression(&keyword.value)?));
        }
        Ok(Arguments { positional, more, named })
    }

    /// The values of some expressions, which may have stars. From the first star of unknown length
    /// on, they are one tuple.
    pub(super) fn spread(
        &mut self,
        written: &'a [Expr],
        is_for_call: bool,
    ) -> Flow<(Vec<Value<'a>>, Option<Value<'a>>)> {
        let (mut known, mut more) = (Vec::new(), None);
        for expression in written {
            let Expr::Starred(starred) = expression else {
                let value = self.expression(expression)?;
                match more.clone() {
                    Some(list) => _ = self.call_method("append", [list, value])?,
                    None => known.push(value),
                }
                continue;
            };
            let value = self.expression(&starred.value)?;
            let arity = match &value {
                Value::Tuple(tuple) => Some(tuple.items.len()),
                Value::Data(data) if is_for_call => {
                    self.inferred.shapes.arity(self.narrowed(*data).ty)
                }
                _ => None,
            };
            self.at(expression, |this| {
                match (more.clone(), arity) {
                    (Some(list), _) => _ = this.call_method("extend", [list, value])?,
                    (None, Some(arity)) => known.extend(this.spread_exactly(value, arity)?),
                    (None, None) => more = Some(this.call_builtin("_ordered_list", [value])?),
                }
                Ok(())
            })?;
        }
        Ok((known, more.map(|list| self.call_builtin("_as_tuple", [list])).transpose()?))
    }

    /// The items of a tuple, whose length the compiler had to settle on.
    pub(super) fn spread_exactly(
        &mut self,
        tuple: Value<'a>,
        count: usize,
    ) -> Flow<Vec<Value<'a>>> {
        self.call_builtin("_check_spread", [tuple.clone(), (count as i64).into()])?;
        self.unpack(tuple, count, None)
    }

    /// All the positional arguments, as one tuple.
    pub(super) fn joined(
        &mut self,
        known: Vec<Value<'a>>,
        more: Option<Value<'a>>,
    ) -> Flow<Value<'a>> {
        match (known.is_empty(), Value::tuple(self.site(), known), more) {
            (_, known, None) => Ok(known),
            (true, _, Some(more)) => Ok(more),
            (false, known, Some(more)) => self.call_method("__add__", [known, more]),
        }
    }

    /// Each parameter's value, given those of the plain ones.
    pub(super) fn parameters(
        &mut self,
        parameters: Option<&'a Parameters>,
        plain: Vec<Value<'a>>,
        rest: Arguments<'a>,
    ) -> Flow<Vec<(&'a str, Value<'a>)>> {
        let Some(parameters) = parameters else { return Ok(Vec::new()) };
        let mut all = Vec::from_iter(
            parameters.iter_non_variadic_params().map(|it| it.name().as_str()).zip(plain),
        );
        if let Some(parameter) = &parameters.vararg {
            all.push((&parameter.name, self.joined(rest.positional, rest.more)?));
        }
        if let Some(parameter) = &parameters.kwarg {
            let pair = |(name, value)| Value::tuple(self.site(), vec![self.text(name), value]);
            let pairs = rest.named.into_iter().map(pair).collect();
            let pairs = Value::tuple(self.site(), pairs);
            all.push((&parameter.name, self.call_builtin("_dict_of", [pairs])?));
        }
        Ok(all)
    }
}
