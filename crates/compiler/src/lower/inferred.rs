//! What one pass of lowering leaves for the next.

use std::collections::BTreeMap;

use foldhash::HashMap;

use crate::types::{Shapes, Site, Type};

#[derive(Default)]
pub struct Inferred<'a> {
    pub shapes: Shapes,
    pub loops: HashMap<Site, Carried<'a>>,
    pub instances: HashMap<Site, Instance>,
    pub nodes: usize,
}

/// A variable's scope and name.
pub type Variable<'a> = (Site, &'a str);

/// The variables that a loop changes.
pub type Carried<'a> = BTreeMap<Variable<'a>, AtTop>;

#[derive(Clone, Copy, Default, PartialEq)]
pub struct AtTop {
    pub ty: Type,
    pub may_be_unbound: bool,
    pub may_be_static: bool,
}

/// A function for one set of argument types.
#[derive(Clone, Default)]
pub struct Instance {
    pub parameters: Vec<Type>,
    pub returns: Type,
    /// It has to be inlined after all.
    pub returns_static: bool,
}
