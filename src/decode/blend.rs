//! Combines the full lane's logits with the masked lanes'.

use super::logits;
use crate::{anchor::Strength, settings::Blend};

/// Writes `full + Σ (ωᵢ − 1) · (full − maskedᵢ)`, or its guarded form, to `out`.
pub fn blend(kind: Blend, full: &[f32], masked: &[(Strength, &[f32])], out: &mut Vec<f32>) {
    // Between 0 and 1 the blend lies between two sound predictions; only beyond needs a guard.
    let safe_part = |strength: Strength| match kind {
        Blend::Linear => strength.get() as f32,
        _ => strength.get().clamp(0.0, 1.0) as f32,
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
        shift_plausible(full, &beyond, out);
    }
}

/// Only tokens at least this likely, relative to the likeliest, can win.
const PLAUSIBLE: f32 = 0.1;

fn shift_plausible(full: &[f32], beyond: &[(f32, &[f32])], out: &mut [f32]) {
    let floor = logits::max(out) + PLAUSIBLE.ln();
    let mut scores: Vec<(usize, f32)> = logits::at_least(out, floor).map(|t| (t, out[t])).collect();
    for &(excess, masked) in beyond {
        for (token, score) in &mut scores {
            *score += excess * (full[*token] - masked[*token]);
        }
    }
    out.fill(f32::NEG_INFINITY);
    for (token, score) in scores {
        out[token] = score;
    }
}
