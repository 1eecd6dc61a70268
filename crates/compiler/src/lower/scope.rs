//! The scopes around some code: whose it is, and which names each has.

use std::ops::Deref;
use std::rc::Rc;

use crate::parse::Source;
use crate::scopes::Names;
use crate::types::Site;

#[derive(Clone, Copy)]
pub enum Origin<'a> {
    User(&'a Source<'a>),
    Library(&'static str),
}

pub enum ScopeNames<'a> {
    Library(&'a Names<'a>),
    Own(Rc<Names<'a>>),
}

impl<'a> Deref for ScopeNames<'a> {
    type Target = Names<'a>;

    fn deref(&self) -> &Names<'a> {
        match self {
            ScopeNames::Library(names) => names,
            ScopeNames::Own(names) => names,
        }
    }
}

/// A module, or one call of a function. Its variables are in the state, under its `id`.
pub struct Scope<'a> {
    pub id: Site,
    pub origin: Origin<'a>,
    /// A module has every name.
    pub names: Option<ScopeNames<'a>>,
    pub outer: Option<Rc<Scope<'a>>>,
}

impl<'a> Scope<'a> {
    pub fn of_library(module: &'static str) -> Rc<Scope<'a>> {
        Rc::new(Scope {
            id: Site::default(),
            origin: Origin::Library(module),
            names: None,
            outer: None,
        })
    }

    pub fn inside(outer: &Rc<Scope<'a>>, id: Site, names: ScopeNames<'a>) -> Rc<Scope<'a>> {
        Rc::new(Scope { id, origin: outer.origin, names: Some(names), outer: Some(outer.clone()) })
    }

    pub fn is_module(&self) -> bool {
        self.names.is_none()
    }

    pub fn owner_of(&self, name: &str) -> &Scope<'a> {
        let chain = || std::iter::successors(Some(self), |scope| scope.outer.as_deref());
        let names_it = |scope: &&Scope<'a>| {
            scope
                .names
                .as_ref()
                .is_some_and(|it| it.locals.contains(name) || it.globals.contains(name))
        };
        let local = chain()
            .find(names_it)
            .filter(|it| it.names.as_ref().is_some_and(|it| it.locals.contains(name)));
        local.or_else(|| chain().last()).unwrap_or(self)
    }
}
