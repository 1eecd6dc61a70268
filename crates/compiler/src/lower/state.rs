//! The function that is being lowered, and what its variables hold at each point.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::value::{Data, Implication, Local, Operand, Static, Value};
use crate::code::{Function, Label, Repr, Step};
use crate::types::{Kind, Kinds, Site};

/// Where an exception leaves the function.
pub const EXIT: Label = Label(0);

#[derive(Clone)]
pub struct Binding<'a> {
    pub value: Value<'a>,
    /// A bool, unless the variable is bound on every path.
    pub is_bound: Option<Local>,
}

pub type Variables<'a> = BTreeMap<&'a str, Binding<'a>>;

/// What is known at one point of the code.
#[derive(Clone, Default)]
pub struct State<'a> {
    pub scopes: BTreeMap<Site, Rc<Variables<'a>>>,
    /// The kinds that tests have left possible for some locals.
    pub narrowed: Rc<BTreeMap<Local, Kinds>>,
    /// The iterators that may have been used.
    pub spent: Rc<BTreeSet<Site>>,
}

pub struct Edge<'a> {
    pub state: State<'a>,
    pub value: Value<'a>,
    pub moves: usize,
}

/// The function that is being lowered.
pub struct Builder<'a> {
    pub function: Function,
    pub state: State<'a>,
    /// By label.
    pub edges: Vec<Vec<Edge<'a>>>,
    pub open_loops: Vec<Label>,
    pub may_raise: bool,
    /// Whether it is the modules' own code.
    pub is_of_module: bool,
}

impl<'a> Builder<'a> {
    pub fn new(parameters: &[Repr], state: State<'a>) -> Builder<'a> {
        let (locals, steps) = (parameters.to_vec(), vec![Step::Block(EXIT)]);
        let function =
            Function { parameters: parameters.len(), locals, steps, ..Function::default() };
        Builder {
            function,
            state,
            edges: vec![Vec::new()],
            open_loops: Vec::new(),
            may_raise: false,
            is_of_module: false,
        }
    }

    pub fn new_label(&mut self) -> Label {
        self.edges.push(Vec::new());
        Label(self.edges.len() - 1)
    }

    pub fn new_local(&mut self, repr: Repr) -> Local {
        self.function.locals.push(repr);
        Local {
            index: self.function.locals.len() as u32 - 1,
            repr,
            is_of_module: self.is_of_module,
        }
    }

    /// Returns the number of its moves.
    pub fn add_jump(&mut self, to: Label, is_conditional: bool) -> usize {
        let moves = self.function.moves.len();
        self.function.moves.push(Vec::new());
        self.function.steps.push(Step::Jump { to, moves, is_conditional });
        moves
    }
}

impl State<'_> {
    pub fn narrow(&mut self, implies: Option<Implication>, truth: bool) {
        if let Some(Implication { about, kinds }) =
            implies.filter(|it| it.kinds[usize::from(truth)] != Kinds::ALL)
        {
            let known = Rc::make_mut(&mut self.narrowed).entry(about).or_insert(Kinds::ALL);
            *known = *known & kinds[usize::from(truth)];
        }
    }
}

/// The bool that says whether a variable has a value.
pub fn is_bound<'a>(binding: Option<&Binding<'a>>) -> Value<'a> {
    match binding.and_then(|binding| binding.is_bound) {
        Some(flag) => Data::new(Kind::Bool, Operand::Local(flag)).into(),
        None => binding.is_some().into(),
    }
}

/// In place of functions or iterators that differ from path to path.
pub fn undecided<'a>() -> Value<'a> {
    let message = "which function or iterator this is depends on the path that led here";
    Static::Refused(message.into(), "use it inside each branch, or make a `list(…)` of an iterator")
        .into()
}
