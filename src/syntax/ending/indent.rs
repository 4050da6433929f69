//! Translates a model's indentation into the file's.

use super::{
    bounds::Bounds,
    scope::{Closer, Scope, Start},
};
use crate::syntax::{
    language::Quirk,
    site::Basis,
    window::{TAB, Window, indentation, width},
};

#[derive(Clone, Copy)]
pub(super) struct Style {
    /// The width of one level.
    unit: usize,
    tabs: bool,
    /// The file, or the language's formatter, has settled it. If not, the model's choice stands.
    settled: bool,
}

impl Style {
    pub fn of(window: &Window) -> Self {
        let found = window.unit();
        let unit = found.unwrap_or(window.spec.indent);
        // In a file that has both, the cursor's line decides.
        let typed = indentation(window.halves().0);
        let tabs = if typed.is_empty() {
            unit == "\t"
        } else {
            typed.starts_with('\t')
        };
        Self {
            unit: window.unit_width(),
            tabs,
            settled: found.is_some() || tabs,
        }
    }

    /// Whether the model has used tabs for the file's spaces, or spaces for its tabs.
    fn is_foreign(self, indentation: &str) -> bool {
        self.settled && indentation.starts_with(if self.tabs { ' ' } else { '\t' })
    }

    pub fn render(self, width: usize) -> String {
        let tabs = if self.tabs { width / TAB } else { 0 };
        "\t".repeat(tabs) + &" ".repeat(width - tabs * TAB)
    }
}

/// Places the lines of one completion. The first goes where the file wants it, whatever the model
/// wrote, and the others keep their shape.
pub(super) struct Margins<'a> {
    scope: &'a Scope,
    shift: Shift,
    /// How many of the model's spaces make a level, in a file of tabs.
    spaces: Option<usize>,
}

#[derive(Clone, Copy)]
enum Shift {
    Unknown,
    /// The first line was moved from this depth. The second shows whether the rest must follow.
    Moved(usize),
    /// Lines at this depth of the model's, or deeper, move as the first did.
    From(usize),
    None,
}

impl<'a> Margins<'a> {
    pub fn new(scope: &'a Scope) -> Self {
        let shift = if scope.level.basis == Basis::Free {
            Shift::None
        } else {
            Shift::Unknown
        };
        Self {
            scope,
            shift,
            spaces: None,
        }
    }

    /// A line's depth in the file, and the indentation to write for it.
    pub fn place(
        &mut self,
        line: &str,
        first: bool,
        fenced: bool,
        bounds: &mut Bounds,
    ) -> (usize, String) {
        let (scope, given) = (self.scope, indentation(line));
        let typed = if first && scope.start == Start::Fresh {
            &*scope.lead
        } else {
            ""
        };
        let natural = width(typed) + self.measure(given);
        let outer = bounds.open.last();
        let inside = outer.is_some_and(|open| natural > open.indent());
        // Only where indentation closes blocks can a model leave one with its first line.
        let by_indentation = outer.is_some_and(|open| !matches!(open.closer, Closer::Bracket(_)));
        let stays = inside || fenced || first && scope.start == Start::AfterQuotes;
        let leaves = by_indentation && !stays;
        let directive = line[given.len()..].starts_with('#') && scope.spec.has(Quirk::Preprocessor);
        if let Shift::Moved(from) = self.shift
            && !directive
        {
            let next = from + if bounds.nests() { scope.style.unit } else { 0 };
            let follows = if from < bounds.level {
                natural <= next && (natural < bounds.level || next >= bounds.level)
            } else {
                natural >= next
            };
            self.shift = if follows {
                Shift::From(from)
            } else {
                Shift::None
            };
        }
        let depth = match self.shift {
            _ if directive => natural,
            Shift::Unknown if !leaves => {
                if scope.level.basis == Basis::Opened
                    && !scope.style.settled
                    && inside
                    && typed.is_empty()
                {
                    bounds.level = natural;
                }
                self.shift = if natural == bounds.level {
                    Shift::None
                } else {
                    Shift::Moved(natural)
                };
                bounds.level
            }
            Shift::From(from) if natural >= from => natural - from + bounds.level,
            _ => natural,
        };
        let unchanged = depth == natural && !scope.style.is_foreign(given);
        (
            depth,
            if unchanged {
                format!("{typed}{given}")
            } else {
                scope.style.render(depth)
            },
        )
    }

    /// The width that the model's indentation has in the file.
    fn measure(&mut self, given: &str) -> usize {
        let style = self.scope.style;
        if !style.is_foreign(given) {
            width(given)
        } else if style.tabs {
            let spaces =
                *self
                    .spaces
                    .get_or_insert(if given.len().is_multiple_of(4) { 4 } else { 2 });
            given.len() / spaces * TAB + given.len() % spaces
        } else {
            given
                .bytes()
                .map(|byte| if byte == b'\t' { style.unit } else { 1 })
                .sum()
        }
    }
}
