//! What an annotation in the library means.

use foldhash::HashMap;
use ruff_python_ast::Expr;

use crate::types::{Kind, Kinds};

#[derive(Clone, Copy)]
pub struct Accepts {
    pub kinds: Kinds,
    /// The kinds that a list's items must all be.
    pub items: Option<Kinds>,
    /// A plain `int` takes a bool too, and a plain `float` any number, and gets it as this kind.
    pub converts_to: Option<Kind>,
}

/// The names that the library gives to unions, such as `_Number`.
#[derive(Default)]
pub struct Annotations {
    pub(super) aliases: HashMap<&'static str, &'static Expr>,
}

impl Annotations {
    pub fn accepts(&self, annotation: &Expr) -> Accepts {
        let exactly = |kinds| Accepts { kinds, items: None, converts_to: None };
        let name = match annotation {
            Expr::NoneLiteral(_) => return exactly(Kind::None.into()),
            Expr::BinOp(union) => {
                let (a, b) = (self.accepts(&union.left), self.accepts(&union.right));
                return Accepts { items: a.items.or(b.items), ..exactly(a.kinds | b.kinds) };
            }
            Expr::Subscript(list) => {
                return Accepts {
                    items: Some(self.accepts(&list.slice).kinds),
                    ..self.accepts(&list.value)
                };
            }
            Expr::Name(name) => name.id.as_str(),
            _ => unreachable!("the library has no such annotation"),
        };
        let bools = Kinds::of([Kind::Bool, Kind::NumpyBool]);
        let ints = bools | Kinds::of([Kind::Int, Kind::NumpyInt]);
        let converting = |kinds, to| Accepts { converts_to: Some(to), ..exactly(kinds) };
        match name {
            "bool" => converting(bools, Kind::Bool),
            "int" => converting(ints, Kind::Int),
            "float" => converting(ints | Kinds::of([Kind::Float, Kind::NumpyFloat]), Kind::Float),
            "dict" => exactly(Kinds::of([Kind::Dict, Kind::Counter])),
            "_Iterator" => exactly(Kinds::ITERATOR),
            "object" => exactly(Kinds::ALL),
            _ => match self.aliases.get(name) {
                Some(alias) => self.accepts(alias),
                None => exactly(
                    kind_named(name).unwrap_or_else(|| panic!("no kind is called `{name}`")).into(),
                ),
            },
        }
    }

    /// The kinds that an annotation names, with nothing that would be converted to them.
    pub fn kinds(&self, annotation: &Expr) -> Kinds {
        match annotation {
            Expr::BinOp(union) => self.kinds(&union.left) | self.kinds(&union.right),
            Expr::Subscript(list) => self.kinds(&list.value),
            Expr::Name(name) => {
                kind_named(&name.id).map_or_else(|| self.accepts(annotation).kinds, Kinds::from)
            }
            _ => self.accepts(annotation).kinds,
        }
    }
}

/// `str` and `_Str` are both `Kind::Str`.
fn kind_named(name: &str) -> Option<Kind> {
    let name = name.trim_start_matches('_');
    Kind::ALL.iter().copied().find(|kind| kind.variant().eq_ignore_ascii_case(name))
}
