//! What is known of a value: the kinds that it may be, and what it may hold.
//!
//! Containers that may be one object share a shape, so that what is added through one name is seen
//! through every other. Types only grow, which is why inference ends.

use std::ops::{BitAnd, BitOr, Not};

use foldhash::HashMap;
pub use skewless_compiler_abi::Kind;

/// A place in the program, with the calls that led to it. It is the same in every pass.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Site(u64);

impl Site {
    pub fn with(self, step: impl Into<u64>) -> Site {
        let mixed = (self.0.rotate_left(23) ^ step.into())
            .wrapping_add(1)
            .wrapping_mul(0x9e37_79b9_7f4a_7c15);
        Site(mixed ^ (mixed >> 31))
    }
}

impl From<Site> for u64 {
    fn from(site: Site) -> u64 {
        site.0
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Kinds(pub u32);

impl Kinds {
    pub const NEVER: Kinds = Kinds(0);
    pub const ALL: Kinds = Kinds((1 << Kind::ALL.len()) - 1);
    /// No value is of this kind when the program runs, but the library's annotations may name it.
    pub const ITERATOR: Kinds = Kinds(1 << Kind::ALL.len());

    pub fn of(kinds: impl IntoIterator<Item = Kind>) -> Kinds {
        kinds.into_iter().fold(Kinds::NEVER, |all, kind| all | kind.into())
    }

    pub fn has(self, kind: Kind) -> bool {
        self.meets(kind.into())
    }

    pub fn meets(self, other: Kinds) -> bool {
        self & other != Kinds::NEVER
    }

    pub fn is_within(self, other: Kinds) -> bool {
        self & other == self
    }

    pub fn only(self) -> Option<Kind> {
        Kind::ALL
            .get(self.0.trailing_zeros() as usize)
            .copied()
            .filter(|_| self.0.is_power_of_two())
    }

    pub fn iter(self) -> impl Iterator<Item = Kind> {
        Kind::ALL.iter().copied().filter(move |kind| self.has(*kind))
    }
}

impl From<Kind> for Kinds {
    fn from(kind: Kind) -> Kinds {
        Kinds(1 << kind as u32)
    }
}

impl BitOr for Kinds {
    type Output = Kinds;
    fn bitor(self, other: Kinds) -> Kinds {
        Kinds(self.0 | other.0)
    }
}

impl BitAnd for Kinds {
    type Output = Kinds;
    fn bitand(self, other: Kinds) -> Kinds {
        Kinds(self.0 & other.0)
    }
}

impl Not for Kinds {
    type Output = Kinds;
    fn not(self) -> Kinds {
        Kinds(!self.0) & Kinds::ALL
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Type {
    pub kinds: Kinds,
    pub shape: Option<ShapeId>,
    /// It may outlive the row, so nothing may change it.
    pub is_constant: bool,
    /// If it may be `None`, that is so seldom that type checkers ask for no test.
    pub is_lenient: bool,
}

impl<K: Into<Kinds>> From<K> for Type {
    fn from(kinds: K) -> Type {
        Type { kinds: kinds.into(), ..Type::default() }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub struct ShapeId(pub u32);

/// A part of a container.
#[derive(Clone, Copy)]
pub enum Part {
    /// A dict's are its keys.
    Items,
    Values,
    /// Anything, if it may be a `defaultdict`.
    Default,
    /// One place of a short tuple.
    Field(usize),
}

#[derive(Default)]
struct Shape {
    merged_into: Option<ShapeId>,
    items: Type,
    values: Type,
    default: Type,
    fields: Vec<Type>,
}

#[derive(Default)]
pub struct Shapes {
    all: Vec<Shape>,
    by_site: HashMap<Site, ShapeId>,
    /// Whether anything was learnt in this pass, which earlier code may not have allowed for.
    pub has_grown: bool,
}

impl Shapes {
    /// Of the containers that are made at one site.
    pub fn container(&mut self, kinds: Kinds, site: Site) -> Type {
        let shape = *self.by_site.entry(site).or_insert_with(|| {
            self.all.push(Shape::default());
            ShapeId(self.all.len() as u32 - 1)
        });
        Type { shape: Some(shape), ..kinds.into() }
    }

    pub fn root(&mut self, shape: ShapeId) -> ShapeId {
        let Some(parent) = self.all[shape.0 as usize].merged_into else { return shape };
        let root = self.root(parent);
        self.all[shape.0 as usize].merged_into = Some(root);
        root
    }

    fn get(&mut self, shape: ShapeId) -> &mut Shape {
        let root = self.root(shape);
        &mut self.all[root.0 as usize]
    }

    pub fn join(&mut self, a: Type, b: Type) -> Type {
        if let (Some(a), Some(b)) = (a.shape, b.shape) {
            self.merge(a, b);
        }
        let is_strict = |ty: Type| ty.kinds.has(Kind::None) && !ty.is_lenient;
        Type {
            kinds: a.kinds | b.kinds,
            shape: a.shape.or(b.shape),
            is_constant: a.is_constant || b.is_constant,
            is_lenient: (a.kinds | b.kinds).has(Kind::None) && !is_strict(a) && !is_strict(b),
        }
    }

    /// Joins a type that is remembered from pass to pass with another.
    pub fn widened(&mut self, known: Type, other: Type) -> Type {
        let joined = self.join(known, other);
        self.has_grown |= joined != known;
        joined
    }

    fn merge(&mut self, a: ShapeId, b: ShapeId) {
        let [a, b] = [a, b].map(|shape| self.root(shape).0);
        if a == b {
            return;
        }
        let (kept, gone) = (ShapeId(a.min(b)), a.max(b) as usize);
        let emptied = Shape { merged_into: Some(kept), ..Shape::default() };
        let Shape { items, values, default, fields, .. } =
            std::mem::replace(&mut self.all[gone], emptied);
        self.has_grown = true;
        self.add(kept, Part::Items, items);
        self.add(kept, Part::Values, values);
        self.add(kept, Part::Default, default);
        fields
            .into_iter()
            .enumerate()
            .for_each(|(at, field)| self.add(kept, Part::Field(at), field));
    }

    fn slot(&mut self, shape: ShapeId, part: Part) -> &mut Type {
        let shape = self.get(shape);
        match part {
            Part::Items => &mut shape.items,
            Part::Values => &mut shape.values,
            Part::Default => &mut shape.default,
            Part::Field(at) => {
                shape.fields.resize(shape.fields.len().max(at + 1), Type::default());
                &mut shape.fields[at]
            }
        }
    }

    /// Notes that a container may hold this.
    pub fn add(&mut self, shape: ShapeId, part: Part, ty: Type) {
        let known = *self.slot(shape, part);
        let joined = self.widened(known, ty);
        // Joining may have merged this very shape with another.
        match *self.slot(shape, part) == known {
            true => *self.slot(shape, part) = joined,
            false => self.add(shape, part, joined),
        }
    }

    /// What may be read from a container. The parts of a constant are constants.
    pub fn part(&mut self, container: Type, part: Part) -> Type {
        let Some(shape) = container.shape else { return Type::default() };
        let Shape { items, values, default, fields, .. } = self.get(shape);
        let (first, others) = match part {
            Part::Values => (*values, Vec::new()),
            Part::Default => (*default, Vec::new()),
            Part::Items => (*items, fields.clone()),
            Part::Field(at) => (*items, Vec::from_iter(fields.get(at).copied())),
        };
        let ty = others.into_iter().fold(first, |all, field| self.join(all, field));
        Type { is_constant: ty.shape.is_some() && (ty.is_constant || container.is_constant), ..ty }
    }

    /// The length of a tuple, if it was written out. It is the longest, should there be several.
    pub fn arity(&mut self, tuple: Type) -> Option<usize> {
        let shape = self.get(tuple.shape.filter(|_| tuple.kinds == Kind::Tuple.into())?);
        (shape.items.kinds == Kinds::NEVER).then_some(shape.fields.len())
    }

    /// As an annotation would have it.
    pub fn describe(&mut self, ty: Type) -> String {
        let plain = |kinds: Kinds| {
            let nones_last = (kinds & !Kinds::from(Kind::None)).iter().map(Kind::name);
            Vec::from_iter(nones_last.chain(kinds.has(Kind::None).then_some("None"))).join(" | ")
        };
        match (ty.kinds.only(), ty.shape.map(|shape| self.get(shape).items.kinds)) {
            (Some(Kind::List | Kind::Set), Some(items)) if items != Kinds::NEVER => {
                format!("{}[{}]", plain(ty.kinds), plain(items))
            }
            _ => plain(ty.kinds),
        }
    }
}
