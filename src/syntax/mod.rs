//! What the text around the cursor means: which comment is the intent, which code it describes,
//! and where a completion ends.
//!
//! The code around a cursor is half written, and a model's output is a prefix, so neither has a
//! dependable parse tree. A scanner cuts a bounded window into comments and statements, and
//! tree-sitter judges small, completed pieces of it. `docs/languages.md` has the rules and limits.

mod comment;
mod ending;
mod function;
mod grammar;
mod hole;
mod language;
mod outline;
mod prose;
mod scan;
mod site;
mod table;
mod tags;
#[cfg(test)]
mod tests;
mod window;

pub use comment::{Intent, intent_at};
pub use ending::{Ending, Fit, without_repeat};
pub use grammar::fits;
pub use hole::{Hole, hole};
pub use language::{Language, is_word};
pub use outline::{Definition, Outline, definitions, outline};
pub use site::{Site, site};
pub use tags::{Tag, tags};
