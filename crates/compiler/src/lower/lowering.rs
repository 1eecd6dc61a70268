//! One pass of lowering: what it has made so far, and where it is.

use std::cell::Cell;
use std::rc::Rc;

use foldhash::HashMap;
use ruff_text_size::{Ranged, TextSize};
use skewless_core::{Error, Result};

use super::inferred::Inferred;
use super::scope::{Origin, Scope};
use super::state::{Builder, State};
use super::value::{Local, Value};
use crate::code::{Function, Label, Program, Repr};
use crate::constants::Constants;
use crate::parse::Source;
use crate::types::Site;

/// Expressions and statements, over all passes, counting each time that one is inlined.
pub const MOST_NODES: usize = 20_000_000;
pub const TOO_LARGE: &str = "this is too large to compile";

/// The code that follows can't be reached: it has jumped, raised, or been refused.
pub struct Dead;

pub type Flow<T> = std::result::Result<T, Dead>;

/// The user's code that errors point to.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub source: &'a Source<'a>,
    pub at: TextSize,
}

/// What the code in hand is inside of.
#[derive(Clone)]
pub struct Context<'a> {
    pub scope: Rc<Scope<'a>>,
    /// The calls that led here, and the node in hand.
    pub path: Site,
    pub node: TextSize,
    pub place: Place<'a>,
    /// The library's function that the user called.
    pub called: Option<&'static str>,
    pub inlined_calls: usize,
    pub returns_to: Option<Label>,
    /// Where `break` and `continue` go.
    pub in_loop: Option<[Label; 2]>,
    /// Where an exception goes, unless it leaves the function.
    pub handler: Option<Label>,
    pub is_in_users_try: bool,
    /// The exception that a bare `raise` raises again.
    pub handling: Option<Value<'a>>,
    pub yields_to: Option<Sink<'a>>,
    pub takes_any_order: bool,
    /// Whether a loop of this call has gone through a set.
    pub was_unordered: Rc<Cell<bool>>,
}

pub struct Lowering<'a, 'i> {
    pub sources: &'a [Source<'a>],
    pub inferred: &'i mut Inferred<'a>,
    pub context: Context<'a>,
    pub builder: Builder<'a>,
    /// What the modules' own code leaves, which every function starts from.
    pub globals: State<'a>,
    /// The locals of that code that functions read. Each is kept in a global.
    pub kept: Vec<Local>,
    pub modules: HashMap<usize, Rc<Scope<'a>>>,
    /// The value of each function that is a transform, by its place.
    pub definitions: HashMap<TextSize, Value<'a>>,
    pub functions: Vec<Function>,
    pub lowered: HashMap<Site, Lowered>,
    pub constants: Constants,
    pub visits: HashMap<Site, u32>,
    pub exception_classes: u32,
    /// How many tests of a value's kind, and how many loops over sets, are around the code in hand.
    pub splits: usize,
    pub unordered_loops: usize,
    /// The first operation that failed for one of a value's kinds.
    pub mismatch: Option<Error>,
    pub error: Option<Error>,
}

/// The code that gets each item.
pub type Sink<'a> = Rc<dyn Fn(&mut Lowering<'a, '_>, Value<'a>) -> Flow<()> + 'a>;

#[derive(Clone, Copy)]
pub struct Lowered {
    pub function: usize,
    pub of: Site,
    /// Unknown until its end has been reached.
    pub may_raise: Option<bool>,
}

impl<'a, 'i> Lowering<'a, 'i> {
    pub fn new(sources: &'a [Source<'a>], inferred: &'i mut Inferred<'a>) -> Self {
        let place = Place { source: &sources[0], at: TextSize::default() };
        Lowering {
            sources,
            inferred,
            context: Context::new(Scope::of_library(""), Site::default(), place),
            builder: Builder::new(&[], State::default()),
            globals: State::default(),
            kept: Vec::new(),
            modules: HashMap::default(),
            definitions: HashMap::default(),
            functions: Vec::new(),
            lowered: HashMap::default(),
            constants: Constants::default(),
            visits: HashMap::default(),
            exception_classes: 0,
            splits: 0,
            unordered_loops: 0,
            mismatch: None,
            error: None,
        }
    }

    pub fn within<T>(&mut self, context: Context<'a>, lower: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.context, context);
        let result = lower(self);
        self.context = outer;
        result
    }

    /// Lowers a statement or an expression.
    pub fn at<T>(
        &mut self,
        node: &impl Ranged,
        lower: impl FnOnce(&mut Self) -> Flow<T>,
    ) -> Flow<T> {
        let outer = (self.context.node, self.context.place);
        self.context.node = node.start() + node.end();
        if let Origin::User(source) = self.context.scope.origin {
            self.context.place = Place { source, at: node.start() };
        }
        self.inferred.nodes += 1;
        let result = match self.inferred.nodes > MOST_NODES {
            true => self.refuse_with(TOO_LARGE, "split it into several files"),
            false => lower(self),
        };
        (self.context.node, self.context.place) = outer;
        result
    }

    /// A new site at the node in hand.
    pub fn site(&mut self) -> Site {
        let site = self.context.path.with(self.context.node.to_u32());
        let visits = self.visits.entry(site).or_default();
        *visits += 1;
        site.with(*visits)
    }

    pub fn is_in_library(&self) -> bool {
        matches!(self.context.scope.origin, Origin::Library(_))
    }

    pub fn error(&self, message: impl Into<String>) -> Error {
        let Place { source, at } = self.context.place;
        source.refuse(at, message)
    }

    pub fn fail<T>(&mut self, error: Error) -> Flow<T> {
        self.error.get_or_insert(error);
        Err(Dead)
    }

    pub fn refuse<T>(&mut self, message: impl Into<String>) -> Flow<T> {
        self.fail(self.error(message))
    }

    pub fn refuse_with<T>(
        &mut self,
        message: impl Into<String>,
        hint: impl Into<String>,
    ) -> Flow<T> {
        self.fail(self.error(message).hint(hint))
    }

    pub fn finish(self, entries: Vec<usize>, globals: Vec<Repr>) -> Result<Program> {
        match self.error {
            Some(error) => Err(error),
            None => Ok(Program {
                functions: self.functions,
                entries,
                globals,
                constants: self.constants,
            }),
        }
    }
}

impl<'a> Context<'a> {
    /// At the start of a function of its own.
    pub fn new(scope: Rc<Scope<'a>>, path: Site, place: Place<'a>) -> Context<'a> {
        Context {
            scope,
            path,
            node: TextSize::default(),
            place,
            called: None,
            inlined_calls: 0,
            returns_to: None,
            in_loop: None,
            handler: None,
            is_in_users_try: false,
            handling: None,
            yields_to: None,
            takes_any_order: false,
            was_unordered: Rc::default(),
        }
    }

    /// At the start of a function that is inlined here.
    pub fn entering(&self, scope: Rc<Scope<'a>>) -> Context<'a> {
        Context {
            called: self.called.filter(|_| matches!(scope.origin, Origin::Library(_))),
            inlined_calls: self.inlined_calls + 1,
            handler: self.handler,
            is_in_users_try: self.is_in_users_try,
            ..Context::new(scope.clone(), scope.id, self.place)
        }
    }
}
