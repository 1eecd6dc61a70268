//! Files as syntax trees, and places in them.

use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{Expr, ModModule, Pattern, Stmt, StmtImportFrom};
use ruff_text_size::{Ranged, TextSize};
use skewless_core::{Error, Location, Result, format};
use skewless_wasm::SourceFile;

const MOST_BYTES: usize = 4 << 20;
/// Of statements and expressions inside one another. Each `+` of a long sum is a level.
const DEEPEST: usize = 500;
/// The folder of the files, by which one may import another.
pub const PACKAGE: &str = "transforms";

pub struct Source<'a> {
    /// Its place among the sources of one module.
    pub index: usize,
    pub file: &'a SourceFile,
    pub tree: ModModule,
    line_starts: Vec<usize>,
    origins: Vec<(usize, &'a str, usize)>,
}

impl<'a> Source<'a> {
    fn parse(file: &'a SourceFile, index: usize) -> Result<Source<'a>> {
        if file.text.len() > MOST_BYTES {
            let message = format!("{} has over {} MiB", file.path, MOST_BYTES >> 20);
            return Err(Error::definition(message).hint("keep large data in a table"));
        }
        let breaks = file.text.match_indices('\n').map(|(at, _)| at + 1);
        let line_starts = [0].into_iter().chain(breaks).collect();
        let parsed = ruff_python_parser::parse_module(&file.text);
        let tree = ModModule {
            node_index: Default::default(),
            range: Default::default(),
            body: Default::default(),
        };
        let mut source = Source { index, file, tree, line_starts, origins: file.origins() };
        match parsed {
            Ok(parsed) => source.tree = parsed.into_syntax(),
            Err(error) => {
                let message = format!("this isn't valid Python: {}", error.error);
                return Err(source.refuse(error.location.start(), message));
            }
        }
        match Outline::of(&source.tree).too_deep {
            Some(at) => Err(source.refuse(at, format!("this is nested more than {DEEPEST} deep"))),
            None => Ok(source),
        }
    }

    /// The file and the line that messages give.
    pub fn line(&self, at: TextSize) -> (&'a str, usize) {
        let line = self.line_starts.partition_point(|start| *start <= at.to_usize());
        let origin = self.origins.iter().rfind(|(from, ..)| *from <= line);
        origin.map_or((&self.file.path, line), |(from, file, first)| (file, first + line - from))
    }

    pub fn refuse(&self, at: TextSize, message: impl Into<String>) -> Error {
        let ((file, line), text) = (self.line(at), &self.file.text);
        let start = text[..at.to_usize()].rfind('\n').map_or(0, |end| end + 1);
        let column = text[start..at.to_usize()].chars().count() + 1;
        let text = text[start..].lines().next().unwrap_or_default();
        let text = if column < 200 && text.len() < 1000 {
            text.into()
        } else {
            format::excerpt(text).to_string()
        };
        Error::definition(message).at(Some(Location { file: file.into(), line, column, text }))
    }
}

/// The file, and then each that it imports, at any remove.
pub fn with_imports<'a>(file: &'a SourceFile, files: &'a [SourceFile]) -> Result<Vec<Source<'a>>> {
    let (mut sources, mut next) = (vec![Source::parse(file, 0)?], 0);
    while let Some(source) = sources.get(next) {
        let imported = Outline::of(&source.tree).imported;
        let siblings = files.iter().filter(|file| imported.contains(&file.module_name()));
        for sibling in Vec::from_iter(siblings) {
            if sources.iter().all(|source| source.file.path != sibling.path) {
                sources.push(Source::parse(sibling, sources.len())?);
            }
        }
        next += 1;
    }
    Ok(sources)
}

/// The module that a `from` names, where a file's own folder is [`PACKAGE`].
pub fn module_of(import: &StmtImportFrom) -> &str {
    import.module.as_deref().unwrap_or(PACKAGE)
}

/// `transforms.helpers` is `helpers`.
pub fn without_package(module: &str) -> &str {
    module.strip_prefix(PACKAGE).and_then(|rest| rest.strip_prefix('.')).unwrap_or(module)
}

#[derive(Default)]
struct Outline<'t> {
    imported: Vec<&'t str>,
    depth: usize,
    too_deep: Option<TextSize>,
}

impl<'t> Outline<'t> {
    fn of(tree: &'t ModModule) -> Outline<'t> {
        let mut outline = Outline::default();
        outline.visit_body(&tree.body);
        outline
    }

    fn deeper(&mut self, node: &impl Ranged, walk: impl FnOnce(&mut Self)) {
        if self.depth == DEEPEST {
            self.too_deep.get_or_insert(node.start());
            return;
        }
        self.depth += 1;
        walk(self);
        self.depth -= 1;
    }
}

impl<'t> Visitor<'t> for Outline<'t> {
    fn visit_stmt(&mut self, statement: &'t Stmt) {
        let names = match statement {
            Stmt::Import(import) => &import.names[..],
            Stmt::ImportFrom(import) if module_of(import) == PACKAGE => &import.names,
            Stmt::ImportFrom(import) => {
                return self.imported.push(without_package(module_of(import)));
            }
            _ => &[],
        };
        self.imported.extend(names.iter().map(|alias| without_package(&alias.name)));
        self.deeper(statement, |this| visitor::walk_stmt(this, statement));
    }

    fn visit_expr(&mut self, expression: &'t Expr) {
        self.deeper(expression, |this| visitor::walk_expr(this, expression));
    }

    fn visit_pattern(&mut self, pattern: &'t Pattern) {
        self.deeper(pattern, |this| visitor::walk_pattern(this, pattern));
    }
}
