//! Picks an index from blended logits.

use super::logits;

/// The best at temperature 0, else a draw from the likeliest up to `top_p`. `None` if no logit is finite.
pub fn sample(
    row: &[f32],
    temperature: f64,
    top_p: f64,
    random: &mut fastrand::Rng,
) -> Option<usize> {
    let best = Some(logits::max(row)).filter(|best| best.is_finite())?;
    if temperature == 0.0 {
        return logits::at_least(row, best).next();
    }
    let floor = best - logits::NEGLIGIBLE * temperature as f32;
    let weigh = |index: usize| (index, (f64::from(row[index] - best) / temperature).exp());
    let mut weights: Vec<(usize, f64)> = logits::at_least(row, floor).map(weigh).collect();
    weights.sort_by(|a, b| b.1.total_cmp(&a.1));

    let mut total = 0.0;
    for (_, weight) in &mut weights {
        total += *weight;
        *weight = total;
    }
    let reaching = |mass: f64| {
        let position = weights.partition_point(|(_, running)| *running < mass);
        weights[position.min(weights.len() - 1)]
    };
    Some(reaching(random.f64() * reaching(top_p * total).1).0)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shares(temperature: f64, top_p: f64) -> [f64; 3] {
        let row = [0.1f32, 0.6, 0.3].map(f32::ln);
        let (mut random, mut shares) = (fastrand::Rng::with_seed(1), [0.0; 3]);
        for _ in 0..4000 {
            shares[sample(&row, temperature, top_p, &mut random).unwrap()] += 1.0;
        }
        shares.map(|count: f64| (count / 400.0).round() / 10.0)
    }

    #[test]
    fn draws_follow_temperature_and_top_p() {
        assert_eq!(shares(0.0, 1.0), [0.0, 1.0, 0.0]);
        assert_eq!(shares(1.0, 1.0), [0.1, 0.6, 0.3]);
        assert_eq!(shares(0.5, 1.0), [0.0, 0.8, 0.2]);
        assert_eq!(shares(1.0, 0.8), [0.0, 0.7, 0.3]);
        assert_eq!(shares(1.0, 0.0), [0.0, 1.0, 0.0]);
    }
}
