//! Which names belong to a function, by Python's rules.

use foldhash::{HashMap, HashSet};
use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{Comprehension, ExceptHandler, Expr, Operator, Parameters, Pattern, Stmt};

/// What a function runs.
#[derive(Clone, Copy)]
pub enum Body<'a> {
    Statements(&'a [Stmt]),
    Expression(&'a Expr),
}

#[derive(Default)]
pub struct Names<'a> {
    pub locals: HashSet<&'a str>,
    pub globals: HashSet<&'a str>,
    nonlocals: HashSet<&'a str>,
    pub is_generator: bool,
    /// Those of functions inside it too.
    pub uses: Uses<'a>,
}

#[derive(Default)]
pub struct Uses<'a>(HashMap<&'a str, Use>);

/// How often a name stands in each role.
#[derive(Default)]
struct Use {
    stores: usize,
    loads: usize,
    /// Before a `%`.
    dividends: usize,
}

impl<'a> Uses<'a> {
    pub fn names(&self) -> impl Iterator<Item = &'a str> {
        self.0.keys().copied()
    }
}

impl<'a> Visitor<'a> for Uses<'a> {
    fn visit_expr(&mut self, expression: &'a Expr) {
        match expression {
            Expr::Name(name) if name.ctx.is_load() => {
                self.0.entry(&name.id).or_default().loads += 1
            }
            Expr::Name(name) => self.0.entry(&name.id).or_default().stores += 1,
            Expr::BinOp(it) if it.op == Operator::Mod => it
                .left
                .as_name_expr()
                .iter()
                .for_each(|name| self.0.entry(&name.id).or_default().dividends += 1),
            _ => {}
        }
        visitor::walk_expr(self, expression);
    }
}

impl<'a> Names<'a> {
    pub fn of_function(parameters: Option<&'a Parameters>, body: Body<'a>) -> Names<'a> {
        let mut names = Names::default();
        names.locals.extend(parameters.into_iter().flatten().map(|it| it.name().as_str()));
        match body {
            Body::Statements(statements) => {
                names.visit_body(statements);
                names.uses.visit_body(statements);
            }
            Body::Expression(expression) => {
                names.visit_expr(expression);
                names.uses.visit_expr(expression);
            }
        }
        parameters
            .into_iter()
            .flatten()
            .for_each(|it| names.uses.0.entry(it.name()).or_default().stores += 1);
        names
            .locals
            .retain(|name| !names.globals.contains(name) && !names.nonlocals.contains(name));
        names
    }

    /// Whether a local is assigned once, and only its remainders are taken.
    pub fn is_only_reduced(&self, name: &str) -> bool {
        self.locals.contains(name)
            && self
                .uses
                .0
                .get(name)
                .is_some_and(|it| it.stores == 1 && it.dividends > 0 && it.loads == it.dividends)
    }

    pub fn of_comprehension(clauses: &'a [Comprehension]) -> Names<'a> {
        let mut names = Names::default();
        clauses.iter().for_each(|clause| names.visit_expr(&clause.target));
        names
    }
}

impl<'a> Visitor<'a> for Names<'a> {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        match statement {
            Stmt::FunctionDef(function) => _ = self.locals.insert(&function.name),
            Stmt::ClassDef(class) => _ = self.locals.insert(&class.name),
            Stmt::Global(global) => self.globals.extend(global.names.iter().map(|it| it.as_str())),
            Stmt::Nonlocal(outer) => {
                self.nonlocals.extend(outer.names.iter().map(|it| it.as_str()))
            }
            _ => visitor::walk_stmt(self, statement),
        }
    }

    fn visit_alias(&mut self, alias: &'a ruff_python_ast::Alias) {
        self.locals.extend(alias.asname.as_ref().unwrap_or(&alias.name).split('.').next());
    }

    fn visit_expr(&mut self, expression: &'a Expr) {
        match expression {
            Expr::Name(name) if !name.ctx.is_load() => _ = self.locals.insert(&name.id),
            Expr::Lambda(_) => return,
            Expr::Yield(_) | Expr::YieldFrom(_) => self.is_generator = true,
            _ => {}
        }
        visitor::walk_expr(self, expression);
    }

    /// Its targets are its own, but what it assigns with `:=` is the function's.
    fn visit_comprehension(&mut self, clause: &'a Comprehension) {
        clause.ifs.iter().chain([&clause.iter]).for_each(|part| self.visit_expr(part));
    }

    fn visit_except_handler(&mut self, handler: &'a ExceptHandler) {
        let ExceptHandler::ExceptHandler(clause) = handler;
        self.locals.extend(clause.name.as_deref());
        visitor::walk_except_handler(self, handler);
    }

    fn visit_pattern(&mut self, pattern: &'a Pattern) {
        match pattern {
            Pattern::MatchAs(capture) => self.locals.extend(capture.name.as_deref()),
            Pattern::MatchStar(rest) => self.locals.extend(rest.name.as_deref()),
            _ => {}
        }
        visitor::walk_pattern(self, pattern);
    }
}
