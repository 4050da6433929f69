//! Endings that owe nothing to the language: special tokens and runaway repetition.

/// The spellings of a model's special tokens, of which there may be hundreds.
pub(super) struct Stops {
    sorted: Vec<String>,
    first_bytes: [bool; 256],
}

impl Stops {
    pub fn new(stops: &[String]) -> Self {
        let mut sorted: Vec<_> = stops
            .iter()
            .filter(|stop| !stop.trim().is_empty())
            .cloned()
            .collect();
        sorted.sort();
        // With no stop the prefix of another, only a text's two neighbours in the order can match it.
        sorted.dedup_by(|longer, shorter| longer.starts_with(&**shorter));
        let mut first_bytes = [false; 256];
        for stop in &sorted {
            first_bytes[usize::from(stop.as_bytes()[0])] = true;
        }
        Self {
            sorted,
            first_bytes,
        }
    }

    /// The text before the first stop, and whether there was one. Unless `last`, an end that may
    /// yet become a stop is left out.
    pub fn cut<'a>(&self, raw: &'a str, last: bool) -> (&'a str, bool) {
        for (at, _) in raw
            .bytes()
            .enumerate()
            .filter(|(_, byte)| self.first_bytes[usize::from(*byte)])
        {
            let rest = &raw[at..];
            let next = self.sorted.partition_point(|stop| **stop <= *rest);
            if next > 0 && rest.starts_with(&self.sorted[next - 1]) {
                return (&raw[..at], true);
            }
            // Code may well end in `<`, but not in `<|fim`.
            if self
                .sorted
                .get(next)
                .is_some_and(|stop| stop.starts_with(rest))
                && (!last || rest.len() > 1)
            {
                return (&raw[..at], false);
            }
        }
        (raw, false)
    }
}

/// The longest repeated piece that is noticed, in bytes.
const MAX_PERIOD: usize = 320;

/// How many bytes at the end of `text` are the same as those `period` earlier.
fn repeated(text: &str, period: usize) -> usize {
    let pairs = text.bytes().rev().zip(text.bytes().rev().skip(period));
    pairs.take_while(|(a, b)| a == b).count()
}

/// `text` up to where it begins to repeat itself: the part that `repetition` will never cut.
pub fn without_repeat(text: &str) -> &str {
    let longest = (1..=MAX_PERIOD).map(|period| repeated(text, period)).max();
    text[..text.floor_char_boundary(text.len() - longest.unwrap_or(0))].trim_end()
}

/// If `raw` ends in runaway repetition, the length of the text up to the end of the first round.
pub fn repetition(raw: &str) -> Option<usize> {
    let bytes = raw.as_bytes();
    let run = |period: usize| period + repeated(raw, period);
    let period = (1..=MAX_PERIOD.min(bytes.len() / 4))
        .find(|period| run(*period) >= (4 * period).max(48))?;
    let start = bytes.len() - run(period);
    // Honest code has rulers, rows of zeros, and the same line two or three times.
    let rounds = match period {
        _ if raw
            .chars()
            .next_back()
            .is_some_and(|c| c.len_utf8() == period) =>
        {
            100
        }
        ..8 => 24,
        8..48 => 6,
        _ => 4,
    };
    (bytes.len() - start >= rounds * period).then(|| first_round(raw, start, period))
}

/// Where the first round of a repetition that begins at `start` ends: at a line's end, if it has one.
fn first_round(raw: &str, start: usize, period: usize) -> usize {
    let Some(newline) = raw.as_bytes()[start..start + period]
        .iter()
        .position(|byte| *byte == b'\n')
    else {
        return raw.ceil_char_boundary(start + period);
    };
    // The run may begin in the tail of the line before the first repeated one.
    let line = |end: usize| raw[..end].rsplit('\n').next().unwrap_or_default().trim();
    let (first, second) = (start + newline, start + newline + period);
    if line(first) == line(second) {
        raw[..second].rfind('\n').unwrap_or(first)
    } else {
        second
    }
}
