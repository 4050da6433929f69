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

/// If `raw` ends in runaway repetition, the length of the text up to the end of the first round.
pub(super) fn repetition(raw: &str) -> Option<usize> {
    let bytes = raw.as_bytes();
    (1..=MAX_PERIOD.min(bytes.len() / 3)).find_map(|period| {
        let repeated = (bytes.iter().rev().zip(bytes.iter().rev().skip(period)))
            .take_while(|(a, b)| a == b)
            .count();
        let (run, start) = (repeated + period, bytes.len() - repeated - period);
        // Honest code has rulers, rows of zeros, and the same line two or three times.
        let needed = match period {
            _ if bytes[start..start + period]
                .iter()
                .all(|byte| *byte == bytes[start]) =>
            {
                128
            }
            ..48 => (5 * period).max(64),
            _ => 3 * period,
        };
        (run >= needed).then(|| {
            let end = raw.ceil_char_boundary(start + period);
            // A repeated line is kept once, whole.
            match raw[end..].find('\n').filter(|newline| *newline < period) {
                Some(_) if bytes[start] == b'\n' => end,
                Some(_) => {
                    let mut ends = (start..end + period).filter(|at| bytes[*at] == b'\n');
                    let first = ends.clone().next().unwrap_or(end);
                    // The run may begin in the tail of the line before the first repeated one.
                    let line = raw[..first].rfind('\n').map_or(0, |newline| newline + 1);
                    let whole = raw[line..first].trim()
                        == raw[..first + period]
                            .rsplit('\n')
                            .next()
                            .unwrap_or("")
                            .trim();
                    ends.rfind(|at| *at < first + period + usize::from(!whole))
                        .unwrap_or(end)
                }
                None => end,
            }
        })
    })
}
