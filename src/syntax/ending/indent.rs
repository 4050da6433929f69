//! Translates a model's indentation into the file's.

use crate::syntax::window::{TAB, Window, width};

#[derive(Clone, Copy)]
pub(super) struct Style {
    /// The width of one level.
    pub unit: usize,
    tabs: bool,
    /// The file, or the language's formatter, has settled it. If not, the model's choice stands.
    pub settled: bool,
}

impl Style {
    pub fn of(window: &Window) -> Self {
        let found = window.unit();
        let unit = found.unwrap_or(window.spec.indent);
        let typed = window.halves().0;
        let tabs = unit == "\t" || found.is_none() && typed.starts_with('\t');
        Self {
            unit: if tabs { TAB } else { width(unit) },
            tabs,
            settled: found.is_some() || tabs,
        }
    }

    /// Whether the model has used tabs for the file's spaces, or spaces for its tabs.
    pub fn is_foreign(self, indentation: &str) -> bool {
        self.settled && indentation.starts_with(if self.tabs { ' ' } else { '\t' })
    }

    /// The width that the model's indentation has in the file. `spaces` of the model's make a level.
    pub fn measure(self, indentation: &str, spaces: usize) -> usize {
        match (self.is_foreign(indentation), self.tabs) {
            (false, _) => width(indentation),
            (true, true) => indentation.len() / spaces * TAB + indentation.len() % spaces,
            (true, false) => indentation
                .bytes()
                .map(|byte| if byte == b'\t' { self.unit } else { 1 })
                .sum(),
        }
    }

    pub fn render(self, width: usize) -> String {
        let tabs = if self.tabs { width / TAB } else { 0 };
        "\t".repeat(tabs) + &" ".repeat(width - tabs * TAB)
    }
}
