//! Intervals. No column holds one, so they are compiled away: to months and microseconds, as ints.

use super::draft::Draft;
use super::operators::Argument;
use crate::plan::{Op, Slot};
use crate::time::{DAY, SECOND};
use crate::{Column, Error, Result, Type, Value};

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Interval {
    months: i64,
    micros: i64,
}

impl Interval {
    pub fn unit(name: &str) -> Option<Interval> {
        let (months, micros) =
            match name.strip_suffix('s').filter(|it| it.len() > 1).unwrap_or(name) {
                "year" | "yr" | "y" => (12, 0),
                "quarter" => (3, 0),
                "month" | "mon" | "mo" => (1, 0),
                "week" | "w" => (0, 7 * DAY),
                "day" | "d" => (0, DAY),
                "hour" | "hr" | "h" => (0, 3600 * SECOND),
                "minute" | "min" | "m" => (0, 60 * SECOND),
                "second" | "sec" | "s" => (0, SECOND),
                "millisecond" | "ms" => (0, 1000),
                "microsecond" | "us" => (0, 1),
                _ => return None,
            };
        Some(Interval { months, micros })
    }

    /// Reads `90 minutes`, `1.5h` or `1 month 2 days`.
    pub fn parse(text: &str) -> Option<Interval> {
        let (text, mut total) = (text.to_lowercase(), Interval::default());
        let mut rest = Some(text.trim()).filter(|text| !text.is_empty())?;
        while !rest.is_empty() {
            let (count, after) = rest.split_at(rest.find(char::is_alphabetic)?);
            let (unit, after) =
                after.split_at(after.find(|c: char| !c.is_alphabetic()).unwrap_or(after.len()));
            let (count, unit) = (count.trim().parse::<f64>().ok()?, Interval::unit(unit)?);
            let (months, micros) =
                (count * unit.months as f64, (count * unit.micros as f64).round());
            if months.fract() != 0.0 || months.abs().max(micros.abs()) >= 2f64.powi(60) {
                return None;
            }
            total.months = total.months.checked_add(months as i64)?;
            total.micros = total.micros.checked_add(micros as i64)?;
            rest = after;
        }
        Some(total)
    }
}

/// What a part of an expression gives.
#[derive(Clone, Copy)]
pub(super) enum Term {
    Value(Argument),
    /// The slots of its months and its microseconds, where it has any.
    Interval([Option<Slot>; 2]),
}

impl Term {
    pub fn value(self) -> Result<Argument> {
        match self {
            Term::Value(argument) => Ok(argument),
            Term::Interval(_) => Err(Error::definition(
                "an interval can be added to a time, or compared, but is no value itself",
            )
            .hint("for its seconds, use `epoch(to - from)` or `seconds_between(from, to)`")),
        }
    }
}

impl Draft<'_> {
    pub(super) fn interval(
        &mut self,
        Interval { months, micros }: Interval,
        count: Argument,
    ) -> Result<Term> {
        let given =
            [(months != 0).then_some(months), (micros != 0 || months == 0).then_some(micros)];
        let parts = given.map(|x| Some(self.literal(Column::of(Type::Int, [Value::Int(x?)]))));
        match count.and_then(|slot| self.literal_at(slot)) {
            Some(Value::Int(1)) => Ok(Term::Interval(parts)),
            _ => self.scaled(Op::Multiply, parts, count),
        }
    }

    /// `None` unless the operator takes or gives an interval.
    pub(super) fn interval_operator(&mut self, op: Op, args: &[Term]) -> Result<Option<Term>> {
        use Term::{Interval, Value};
        let is_time = |slot: &Slot| self.ty(*slot) == Type::Timestamp;
        Ok(Some(match (op, args) {
            (Op::Subtract, &[Value(a), Value(b)]) if [a, b].iter().flatten().any(is_time) => {
                Interval([None, Some(self.operator(Op::MicrosBetween, &[b, a])?)])
            }
            (Op::Add, &[Value(time), Interval(parts)] | &[Interval(parts), Value(time)]) => {
                self.shifted(time, parts)?
            }
            (Op::Subtract, &[left, Interval(parts)]) => {
                let negated = self.negated(parts)?;
                return self.interval_operator(Op::Add, &[left, Interval(negated)]);
            }
            (Op::Add, &[Interval(a), Interval(b)]) => {
                let mut add = |part: usize| match (a[part], b[part]) {
                    (Some(a), Some(b)) => self.operator(Op::Add, &[Some(a), Some(b)]).map(Some),
                    (a, b) => Ok(a.or(b)),
                };
                Interval([add(0)?, add(1)?])
            }
            (Op::Negate, &[Interval(parts)]) => Interval(self.negated(parts)?),
            (Op::Multiply, &[Value(count), Interval(parts)])
            | (Op::Multiply | Op::Divide, &[Interval(parts), Value(count)]) => {
                self.scaled(op, parts, count)?
            }
            (Op::IsNull, &[Interval([months, micros])]) => {
                Value(Some(self.operator(op, &[micros.or(months)])?))
            }
            (Op::Compare(_), &[Interval(a), Interval(b)]) => {
                Value(Some(self.operator(op, &[micros_of(a)?, micros_of(b)?])?))
            }
            _ => return Ok(None),
        }))
    }

    pub(super) fn seconds_of(&mut self, parts: [Option<Slot>; 2]) -> Result<Slot> {
        let second = self.literal(Column::of(Type::Int, [Value::Int(SECOND)]));
        self.operator(Op::Divide, &[micros_of(parts)?, Some(second)])
    }

    fn shifted(&mut self, time: Argument, parts: [Option<Slot>; 2]) -> Result<Term> {
        if self.cost(time, Type::Timestamp).is_none() {
            let given = self.describe(&[time]);
            return Err(Error::definition(format!(
                "an interval is added to a timestamp, not ({given})"
            )));
        }
        let mut time = self.coerce(time, Type::Timestamp)?;
        for (op, part) in [Op::AddMonths, Op::AddMicros].into_iter().zip(parts) {
            time = part.map_or(time, |part| self.step(op, vec![time, part], Type::Timestamp));
        }
        Ok(Term::Value(Some(time)))
    }

    fn negated(&mut self, [months, micros]: [Option<Slot>; 2]) -> Result<[Option<Slot>; 2]> {
        let mut negate =
            |part: Option<Slot>| part.map(|_| self.operator(Op::Negate, &[part])).transpose();
        Ok([negate(months)?, negate(micros)?])
    }

    fn scaled(
        &mut self,
        op: Op,
        [months, micros]: [Option<Slot>; 2],
        by: Argument,
    ) -> Result<Term> {
        let months = months.map(|_| self.operator(op, &[months, by])).transpose()?;
        if months.is_some_and(|months| self.ty(months) != Type::Int) {
            return Err(Error::definition("an interval has a whole number of months"));
        }
        let micros = micros.map(|_| self.operator(op, &[micros, by])).transpose()?;
        let micros = micros.map(|_| self.cast(micros, Type::Int, false)).transpose()?;
        Ok(Term::Interval([months, micros]))
    }
}

fn micros_of([months, micros]: [Option<Slot>; 2]) -> Result<Argument> {
    match months {
        None => Ok(micros),
        Some(_) => Err(Error::definition("months have no fixed length")
            .hint("write the interval in days, or add it to one of the times")),
    }
}
