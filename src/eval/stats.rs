//! One row's results against plain decoding's on the same tasks.

use serde::Serialize;

use super::results::{PLAIN, Record};

const Z_95: f64 = 1.959_964;

#[derive(Clone, Debug, Serialize)]
pub struct Comparison {
    pub row: String,
    pub tasks: usize,
    pub passed: usize,
    /// Tasks that this row passes and plain decoding fails.
    pub won: usize,
    pub lost: usize,
    /// The gain over plain decoding, in percentage points, and its 95% interval.
    pub gain: f64,
    pub interval: (f64, f64),
}

impl Comparison {
    pub fn of<'a>(row: &str, records: impl IntoIterator<Item = &'a Record>) -> Self {
        let pair =
            |record: &Record| Some((record.picked(PLAIN)?.passed, record.picked(row)?.passed));
        let pairs: Vec<_> = records.into_iter().filter_map(pair).collect();
        let count = |wanted| pairs.iter().filter(|&&pair| pair == wanted).count();
        let (tasks, won, lost) = (pairs.len(), count((false, true)), count((true, false)));
        Self {
            row: row.to_owned(),
            tasks,
            passed: won + count((true, true)),
            won,
            lost,
            gain: percent(won, tasks) - percent(lost, tasks),
            interval: interval(tasks, won, lost),
        }
    }

    pub fn pass_rate(&self) -> f64 {
        percent(self.passed, self.tasks)
    }
}

pub fn percent(part: usize, whole: usize) -> f64 {
    100.0 * part as f64 / whole.max(1) as f64
}

/// Agresti and Min's interval for paired proportions: Wald's, after adding a half to each cell of
/// the table. Unlike Wald's, it keeps its width when few tasks change.
fn interval(tasks: usize, won: usize, lost: usize) -> (f64, f64) {
    let (n, won, lost) = (tasks as f64 + 2.0, won as f64 + 0.5, lost as f64 + 0.5);
    let margin = Z_95 * (won + lost - (won - lost).powi(2) / n).sqrt();
    let points = |count: f64| (100.0 * count / n).clamp(-100.0, 100.0);
    (points(won - lost - margin), points(won - lost + margin))
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    match values.len() {
        0 => 0.0,
        n => f64::midpoint(values[(n - 1) / 2], values[n / 2]),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_interval_covers_the_true_gain_about_95_times_in_100() {
        let mut random = fastrand::Rng::with_seed(1);
        let covers = |_: &_| {
            let draws: Vec<_> = (0..100).map(|_| random.f64()).collect();
            let won = draws.iter().filter(|&&draw| draw < 0.12).count();
            let lost = draws.iter().filter(|&&draw| draw > 0.96).count();
            let (low, high) = interval(100, won, lost);
            (low..high).contains(&8.0)
        };
        let covered = (0..2000).filter(covers).count();
        assert!((1860..1945).contains(&covered), "{covered}");
    }

    #[test]
    fn two_wins_prove_nothing() {
        assert!(interval(40, 2, 0).0 < 0.0);
    }
}
