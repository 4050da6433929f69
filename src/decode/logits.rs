//! Arithmetic on a row of logits, written so that the compiler vectorises it.

const WIDTH: usize = 32;
/// Tokens this far below the best add nothing to a sum of probabilities.
pub const NEGLIGIBLE: f32 = 14.0;

/// The largest logit, ignoring NaN.
pub fn max(logits: &[f32]) -> f32 {
    let larger = |a: f32, b: f32| if b > a { b } else { a };
    let (chunks, rest) = logits.as_chunks::<WIDTH>();
    let mut best = [f32::NEG_INFINITY; WIDTH];
    for chunk in chunks {
        best = std::array::from_fn(|i| larger(best[i], chunk[i]));
    }
    best.iter()
        .chain(rest)
        .copied()
        .fold(f32::NEG_INFINITY, larger)
}

/// The indices whose logit is at least `floor`.
pub fn at_least(logits: &[f32], floor: f32) -> impl Iterator<Item = usize> {
    (logits.chunks(WIDTH).enumerate())
        .filter(move |(_, chunk)| {
            chunk
                .iter()
                .fold(false, |any, &logit| any | (logit >= floor))
        })
        .flat_map(|(index, chunk)| index * WIDTH..index * WIDTH + chunk.len())
        .filter(move |&index| logits[index] >= floor)
}

/// What to subtract from a logit to get its log-probability.
pub fn normalizer(logits: &[f32]) -> f32 {
    let best = max(logits);
    let likely = at_least(logits, best - NEGLIGIBLE);
    best + likely.map(|i| (logits[i] - best).exp()).sum::<f32>().ln()
}
