//! In RE2, and so in DuckDB, `\d`, `\s`, `\w` and `\b` know only ASCII. In the regex crate they know more.

use std::convert::Infallible;

use regex_syntax::ast::{self, AssertionKind, Ast, ClassPerl, ClassPerlKind, ClassSetItem, Span};

pub(crate) fn with_ascii_classes(pattern: &str) -> Result<String, String> {
    let tree =
        ast::parse::Parser::new().parse(pattern).map_err(|error| error.kind().to_string())?;
    let Ok(edits) = ast::visit(&tree, Edits(Vec::new()));
    let mut pattern = pattern.to_owned();
    for (span, text) in edits.iter().rev() {
        pattern.replace_range(span.start.offset..span.end.offset, text);
    }
    Ok(pattern)
}

struct Edits(Vec<(Span, String)>);

impl Edits {
    fn add_class(&mut self, class: &ClassPerl) {
        let members = match class.kind {
            ClassPerlKind::Digit => "0-9",
            ClassPerlKind::Space => r"\t\n\f\r\x20",
            ClassPerlKind::Word => "0-9A-Za-z_",
        };
        self.0.push((class.span, format!("[{}{members}]", if class.negated { "^" } else { "" })));
    }
}

impl ast::Visitor for Edits {
    type Output = Vec<(Span, String)>;
    type Err = Infallible;

    fn finish(self) -> Result<Self::Output, Infallible> {
        Ok(self.0)
    }

    fn visit_pre(&mut self, node: &Ast) -> Result<(), Infallible> {
        match node {
            Ast::ClassPerl(class) => self.add_class(class),
            Ast::Assertion(it) if it.kind == AssertionKind::WordBoundary => {
                self.0.push((it.span, r"(?-u:\b)".into()));
            }
            Ast::Assertion(it) if it.kind == AssertionKind::NotWordBoundary => {
                self.0.push((it.span, r"(?-u:\B)".into()));
            }
            _ => {}
        }
        Ok(())
    }

    fn visit_class_set_item_pre(&mut self, item: &ClassSetItem) -> Result<(), Infallible> {
        if let ClassSetItem::Perl(class) = item {
            self.add_class(class);
        }
        Ok(())
    }
}
