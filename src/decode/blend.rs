//! Combines the full lane's logits with the masked lanes'.

use super::logits;
use crate::{anchor::Strength, settings::Blend};

/// Writes `full + Σ (ωᵢ − 1) · (full − maskedᵢ)`, or its guarded form, to `out`.
pub fn blend(kind: Blend, full: &[f32], masked: &[(Strength, &[f32])], out: &mut Vec<f32>) {
    // Between 0 and 1 the blend lies between two sound predictions; only beyond needs a guard.
    let safe_part = |strength: Strength| match kind {
        Blend::Linear => strength.get() as f32,
        Blend::Guarded => strength.get().clamp(0.0, 1.0) as f32,
    };
    out.clear();
    out.extend_from_slice(full);
    let mut beyond = Vec::new();
    for &(strength, lane) in masked {
        let weight = safe_part(strength) - 1.0;
        if weight != 0.0 {
            for ((out, full), masked) in out.iter_mut().zip(full).zip(lane) {
                *out += weight * (full - masked);
            }
        }
        let excess = strength.get() as f32 - safe_part(strength);
        if excess != 0.0 {
            beyond.push((excess, lane));
        }
    }
    if !beyond.is_empty() {
        extrapolate(full, &beyond, out);
    }
}

/// Added to both probabilities before their ratio is taken. The ratio of two tiny probabilities is
/// mostly noise, and amplifying it is what turns the plain formula to garbage.
const FLOOR: f32 = 0.1;
/// The weight of that ratio approaches this as the strength grows, and is half of it at ω = 1.5.
const MAX_GAIN: f32 = 3.0;
/// Only tokens at least this likely, relative to the likeliest, can win.
const PLAUSIBLE: f32 = 0.01;

/// Shifts the plausible tokens by each lane's evidence, and rules out the rest.
fn extrapolate(full: &[f32], beyond: &[(f32, &[f32])], out: &mut [f32]) {
    let cut = logits::max(out) + PLAUSIBLE.ln();
    let mut scores: Vec<(usize, f32)> = logits::at_least(out, cut).map(|t| (t, out[t])).collect();
    if scores.len() > 1 {
        let full_scale = logits::normalizer(full);
        for &(excess, masked) in beyond {
            let gain = MAX_GAIN * excess / (excess.abs() + 0.5);
            let masked_scale = logits::normalizer(masked);
            for (token, score) in &mut scores {
                let with = (full[*token] - full_scale).exp() + FLOOR;
                let without = (masked[*token] - masked_scale).exp() + FLOOR;
                *score += gain * (with / without).ln();
            }
        }
    }
    out.fill(f32::NEG_INFINITY);
    for (token, score) in scores {
        out[token] = score;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn blended(kind: Blend, full: &[f32], masked: &[(f64, &[f32])]) -> Vec<f32> {
        let masked: Vec<_> = masked
            .iter()
            .map(|&(w, lane)| (w.try_into().unwrap(), lane))
            .collect();
        let mut out = Vec::new();
        blend(kind, full, &masked, &mut out);
        out
    }

    #[test]
    fn linear_is_the_papers_formula_and_guarded_agrees_between_zero_and_one() {
        let (full, masked, other) = ([4.0, 1.0], [2.0, 3.0], [0.0, 1.0]);
        for (strength, expected) in [
            (1.5, [5.0, 0.0]),
            (1.0, full),
            (0.5, [3.0, 2.0]),
            (0.0, masked),
            (-1.0, [0.0, 5.0]),
        ] {
            assert_eq!(
                blended(Blend::Linear, &full, &[(strength, &masked)]),
                expected
            );
            let guarded = blended(Blend::Guarded, &full, &[(strength, &masked)]);
            assert_eq!(guarded == expected, (0.0..=1.0).contains(&strength));
        }
        assert_eq!(
            blended(Blend::Linear, &full, &[(2.0, &masked), (0.0, &other)]),
            [2.0, -1.0]
        );
    }

    #[test]
    fn guarded_follows_the_word_but_never_into_the_tail() {
        // The habit, what the word asks for, its opposite, and a token that the word barely allows.
        let full = [0.5, 0.4, 0.08, 0.02f32].map(f32::ln);
        let masked = [0.5, 0.05, 0.45, 1e-9f32].map(f32::ln);
        let winner = |kind, strength| {
            let out = blended(kind, &full, &[(strength, &masked)]);
            logits::at_least(&out, logits::max(&out)).next().unwrap()
        };
        assert_eq!(
            [1.0, 1.5, 10.0, -1.0].map(|w| winner(Blend::Guarded, w)),
            [0, 1, 1, 2]
        );
        assert_eq!(winner(Blend::Linear, 3.0), 3);
    }
}
