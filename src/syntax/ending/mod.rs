//! Turns what a model has written so far into text that fits the file, and says when it is enough.

mod bounds;
mod chat;
mod cut;
mod indent;
mod overlap;
mod scope;
mod writer;

#[cfg(test)]
pub(super) use self::cut::repetition;
pub use self::cut::without_repeat;
use self::{cut::Stops, scope::Scope, writer::Writer};
use super::{Language, Site, window::Window};

/// Where a completion at one cursor ends.
pub struct Ending {
    scope: Scope,
    stops: Stops,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Fit {
    /// The text to insert at the cursor.
    pub text: String,
    /// The completion is over: nothing more that the model writes would be used.
    pub done: bool,
}

impl Ending {
    /// `stops` are the spellings of the model's special tokens.
    pub fn new(
        text: &str,
        language: Language,
        cursor: usize,
        site: &Site,
        stops: &[String],
    ) -> Self {
        let window = Window::around(text, language, cursor);
        Self {
            scope: Scope::new(&window, site.intent.is_some()),
            stops: Stops::new(stops),
        }
    }

    /// Fits `raw`, which is all that the model has written after the cursor.
    ///
    /// As `raw` grows the text only grows, unless runaway repetition is cut. `last` says that the
    /// model has ended its text: what was held back is released, and blocks that neither it nor
    /// the file closes are closed.
    pub fn fit(&self, raw: &str, last: bool) -> Fit {
        self.write(raw, last, last)
    }

    /// Fits `raw` when the token limit has interrupted the model. What was held back is released,
    /// but open blocks stay open, so that asking again continues them.
    pub fn interrupted(&self, raw: &str) -> Fit {
        self.write(raw, true, false)
    }

    fn write(&self, raw: &str, last: bool, close: bool) -> Fit {
        let (raw, stopped) = self.stops.cut(raw, last);
        let looped = cut::repetition(raw);
        let raw = &raw[..looped.unwrap_or(raw.len())];
        let cut = stopped || looped.is_some();
        let mut writer = Writer::new(&self.scope);
        let ended = raw.split_inclusive('\n').any(|line| {
            let whole = line.ends_with('\n');
            writer
                .line(line.trim_end_matches(['\n', '\r']), whole || last || cut)
                .is_break()
        });
        let done = ended || cut;
        Fit {
            text: if done || last {
                writer.finish(done || close)
            } else {
                writer.text()
            },
            done,
        }
    }
}
