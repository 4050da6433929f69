//! Prints a completion as it is written.

use std::io::{self, Write};

use anyhow::Result;

use crate::{
    cancel::Cancel,
    complete::{Completion, Engine, Request},
    settings::Settings,
    syntax,
    text::LineEnding,
};

/// What is printed cannot be taken back, so text that may turn out to be runaway repetition waits.
/// The model stops if the reader goes away.
pub fn stream(
    engine: &mut Engine,
    request: &Request,
    settings: &Settings,
    line_ending: LineEnding,
    out: &mut impl Write,
) -> Result<Completion> {
    let mut printed = 0;
    let mut print = |text: &str| -> io::Result<()> {
        let new = text.get(printed..).unwrap_or_default();
        printed += new.len();
        out.write_all(line_ending.restore(new).as_bytes())?;
        out.flush()
    };
    let (cancel, mut outcome) = (Cancel::default(), Ok(()));
    let completion = engine.complete(request, settings, &cancel, &mut |text| {
        if let Err(error) = print(syntax::without_repeat(text)) {
            outcome = Err(error);
            cancel.cancel();
        }
    });
    outcome?;
    let completion = completion?;
    print(&completion.text)?;
    Ok(completion)
}
