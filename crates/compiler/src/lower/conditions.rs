//! Truth, comparisons, `and` and `or`, and what each shows of a value's kind.

use ruff_python_ast::{BoolOp, CmpOp, Expr, ExprBoolOp, ExprCompare, UnaryOp};
use wasm_encoder::Instruction::I32Eqz;

use super::lowering::{Flow, Lowering};
use super::value::{Data, Implication, Operand, Static, Value};
use crate::code::{Label, Repr};
use crate::types::{Kind, Kinds, Part};

/// `in` looks through a longer display with a loop.
const MOST_COMPARED: usize = 16;

impl<'a> Lowering<'a, '_> {
    /// Jumps if the condition's truth is `when`.
    pub(super) fn test(&mut self, condition: &'a Expr, when: bool, to: Label) -> Flow<()> {
        self.at(condition, |this| match condition {
            Expr::UnaryOp(not) if not.op == UnaryOp::Not => this.test(&not.operand, !when, to),
            Expr::BoolOp(all) => {
                let decides = all.op == BoolOp::Or;
                this.until_one_is(decides, when, to, all.values.len(), |this, at, when, to| {
                    this.test(&all.values[at], when, to)
                })
            }
            Expr::Compare(chain) => {
                let mut left = this.expression(&chain.left)?;
                this.until_one_is(false, when, to, chain.ops.len(), |this, at, when, to| {
                    let right = this.compared_with(chain, at)?;
                    this.test_comparison(
                        chain.ops[at],
                        std::mem::replace(&mut left, right.clone()),
                        right,
                        when,
                        to,
                    )
                })
            }
            _ => {
                let value = this.expression(condition)?;
                this.test_value(&value, when, to)
            }
        })
    }

    /// Tests so many parts in turn, until the truth of one `decides` that of the whole.
    pub(super) fn until_one_is(
        &mut self,
        decides: bool,
        when: bool,
        to: Label,
        parts: usize,
        mut test: impl FnMut(&mut Self, usize, bool, Label) -> Flow<()>,
    ) -> Flow<()> {
        if when == decides {
            return (0..parts).try_for_each(|at| test(self, at, decides, to));
        }
        self.block(|this, decided| {
            (0..parts).try_for_each(|at| test(this, at, decides, decided))?;
            this.jump(to)
        })
    }

    pub(super) fn test_value(&mut self, value: &Value<'a>, when: bool, to: Label) -> Flow<()> {
        let truth = self.truth(value)?;
        self.branch(truth, when, to)
    }

    pub(super) fn test_comparison(
        &mut self,
        operator: CmpOp,
        left: Value<'a>,
        right: Value<'a>,
        when: bool,
        to: Label,
    ) -> Flow<()> {
        match (operator, &right) {
            (CmpOp::In | CmpOp::NotIn, Value::Tuple(tuple))
                if tuple.items.len() <= MOST_COMPARED =>
            {
                self.until_one_is(
                    true,
                    when == (operator == CmpOp::In),
                    to,
                    tuple.items.len(),
                    |this, at, when, to| {
                        this.call_builtin(
                            "_check_findable",
                            [left.clone(), tuple.items[at].clone()],
                        )?;
                        this.test_comparison(
                            CmpOp::Eq,
                            left.clone(),
                            tuple.items[at].clone(),
                            when,
                            to,
                        )
                    },
                )
            }
            _ => {
                let result = self.compare(operator, left, right)?;
                self.test_value(&result, when, to)
            }
        }
    }

    pub(super) fn truth(&mut self, value: &Value<'a>) -> Flow<Data<'a>> {
        self.check_testable(value)?;
        let truth = match (value, self.kinds(value).only()) {
            (Value::Data(data), Some(Kind::Bool)) if Repr::of(data.ty.kinds) == Repr::Bool => {
                return Ok(*data);
            }
            (Value::Tuple(tuple), _) => (!tuple.items.is_empty()).into(),
            _ => self.call_method("__bool__", [value.clone()])?,
        };
        self.data(&truth).map(|truth| self.shows_not_none(truth, value))
    }

    /// What stands for something unknown may be `None`, or false.
    fn check_testable(&mut self, value: &Value<'a>) -> Flow<()> {
        match value.as_static() {
            Some(unknown @ (Static::Refused(..) | Static::Annotation)) => {
                self.refuse_static(unknown, "can't be tested")
            }
            _ => Ok(()),
        }
    }

    /// A bool that can be true only if `value` isn't `None`.
    fn shows_not_none(&self, truth: Data<'a>, value: &Value<'a>) -> Data<'a> {
        match value.operand() {
            Some(Operand::Local(about)) if self.kinds(value).has(Kind::None) => Data {
                implies: Some(Implication { about, kinds: [Kinds::ALL, !Kinds::from(Kind::None)] }),
                ..truth
            },
            _ => truth,
        }
    }

    pub(super) fn negated(&mut self, truth: Data<'a>) -> Data<'a> {
        if let Operand::Bool(known) = truth.operand {
            return Data::new(Kind::Bool, Operand::Bool(!known));
        }
        self.push(truth, Repr::Bool);
        self.emit([I32Eqz]);
        let implies =
            truth.implies.map(|it| Implication { kinds: [it.kinds[1], it.kinds[0]], ..it });
        Data { implies, ..self.pop(Kind::Bool, Repr::Bool) }
    }

    /// `and` and `or` give one of their operands.
    pub(super) fn first_that_decides(&mut self, all: &'a ExprBoolOp) -> Flow<Value<'a>> {
        let (last, others) = all.values.split_last().expect("it has two");
        self.labelled(|this, end| {
            for operand in others {
                let value = this.expression(operand)?;
                this.leave_if(value, all.op == BoolOp::Or, end)?;
            }
            this.expression(last)
        })
    }

    fn leave_if(&mut self, value: Value<'a>, truth: bool, end: Label) -> Flow<()> {
        self.block(|this, next| {
            this.test_value(&value, !truth, next)?;
            this.jump_with(end, value)
        })
    }

    pub(super) fn comparisons(&mut self, chain: &'a ExprCompare) -> Flow<Value<'a>> {
        let mut left = self.expression(&chain.left)?;
        self.labelled(|this, end| {
            let mut result = Value::from(true);
            for (at, operator) in chain.ops.iter().enumerate() {
                this.leave_if(result, false, end)?;
                let right = this.compared_with(chain, at)?;
                result =
                    this.compare(*operator, std::mem::replace(&mut left, right.clone()), right)?;
            }
            Ok(result)
        })
    }

    /// A list or a set that is only looked through needn't be made.
    fn compared_with(&mut self, chain: &'a ExprCompare, at: usize) -> Flow<Value<'a>> {
        let is_looked_through = matches!(chain.ops[at..], [CmpOp::In | CmpOp::NotIn]);
        match &chain.comparators[at] {
            Expr::List(list) if is_looked_through => self.tuple(&list.elts),
            Expr::Set(set) if is_looked_through && set.elts.iter().all(Expr::is_literal_expr) => {
                self.tuple(&set.elts)
            }
            other => self.expression(other),
        }
    }

    fn compare(&mut self, operator: CmpOp, left: Value<'a>, right: Value<'a>) -> Flow<Value<'a>> {
        if let Some(known) = self.compare_constants(operator, &left, &right) {
            return Ok(known.into());
        }
        let is_none = [&left, &right].map(|it| self.kinds(it) == Kind::None.into());
        let kinds = self.kinds(&left) | self.kinds(&right);
        let has_array = kinds.has(Kind::Array);
        let has_numpy = has_array
            || kinds.meets(Kinds::of([Kind::NumpyBool, Kind::NumpyInt, Kind::NumpyFloat]));
        let name = match operator {
            CmpOp::NotEq if has_numpy && !is_none.contains(&true) => "__ne__",
            CmpOp::NotEq | CmpOp::IsNot | CmpOp::NotIn => {
                let opposite = self.compare(operator.negate(), left, right)?;
                return self.truth(&opposite).map(|truth| self.negated(truth).into());
            }
            CmpOp::Is | CmpOp::Eq
                if is_none.contains(&true) && !(has_array && operator == CmpOp::Eq) =>
            {
                let other = if is_none[0] { right } else { left };
                self.check_testable(&other)?;
                return Ok(self.is_of(&other, Kind::None.into()).into());
            }
            CmpOp::Eq => return self.equals(left, right),
            CmpOp::In if matches!(&right, Value::Tuple(it) if it.items.len() <= MOST_COMPARED) => {
                let test = |this: &mut Self, other| {
                    this.test_comparison(operator, left, right, false, other)
                };
                return self.either(test, |_| Ok(true.into()), |_| Ok(false.into()));
            }
            CmpOp::In => return self.contains(right, left),
            CmpOp::Is => "__is__",
            CmpOp::Lt => "__lt__",
            CmpOp::LtE => "__le__",
            CmpOp::Gt => return self.call_method("__lt__", [right, left]),
            CmpOp::GtE => return self.call_method("__le__", [right, left]),
        };
        self.call_method(name, [left, right])
    }

    fn equals(&mut self, left: Value<'a>, right: Value<'a>) -> Flow<Value<'a>> {
        let result = self.call_method("__eq__", [left.clone(), right.clone()])?;
        Ok(match (&result, [&left, &right].map(|it| self.kinds(it).has(Kind::None))) {
            (Value::Data(truth), [true, false]) => self.shows_not_none(*truth, &left).into(),
            (Value::Data(truth), [false, true]) => self.shows_not_none(*truth, &right).into(),
            _ => result,
        })
    }

    fn contains(&mut self, container: Value<'a>, item: Value<'a>) -> Flow<Value<'a>> {
        let result = self.call_method("__contains__", [container.clone(), item.clone()])?;
        Ok(match (&result, container) {
            (Value::Data(truth), Value::Data(container))
                if !container.ty.kinds.has(Kind::Values)
                    && !self
                        .inferred
                        .shapes
                        .part(container.ty, Part::Items)
                        .kinds
                        .has(Kind::None) =>
            {
                self.shows_not_none(*truth, &item).into()
            }
            _ => result,
        })
    }

    /// The library chooses by constants, and a file by `__name__`.
    fn compare_constants(
        &self,
        operator: CmpOp,
        left: &Value<'a>,
        right: &Value<'a>,
    ) -> Option<bool> {
        let number = |value: &Value<'a>| match (value.operand()?, self.kinds(value).only()?) {
            (Operand::Int(int), Kind::Int) => Some(f64::from(i32::try_from(int).ok()?)),
            (Operand::Float(bits), Kind::Float) => Some(f64::from_bits(bits)),
            _ => None,
        };
        let order = match self.known_text(left).zip(self.known_text(right)) {
            Some((a, b)) => a.cmp(b),
            None => number(left)?.partial_cmp(&number(right)?)?,
        };
        Some(match operator {
            CmpOp::Eq => order.is_eq(),
            CmpOp::NotEq => order.is_ne(),
            CmpOp::Lt => order.is_lt(),
            CmpOp::LtE => order.is_le(),
            CmpOp::Gt => order.is_gt(),
            CmpOp::GtE => order.is_ge(),
            _ => return None,
        })
    }
}
