//! How long an automatic request waits for the next keystroke.

use std::time::{Duration, Instant};

const LONGEST_WAIT: Duration = Duration::from_millis(150);
/// A longer gap between edits is a pause for thought, and says nothing about typing speed.
const PAUSE: Duration = Duration::from_millis(500);

#[derive(Default)]
pub struct Pace {
    last_edit: Option<Instant>,
    /// Running means: between keystrokes, and from asking the model to its first text.
    gap: Duration,
    cost: Duration,
}

fn blend(mean: &mut Duration, sample: Duration) {
    *mean = (*mean * 3 + sample) / 4;
}

impl Pace {
    pub fn edited(&mut self, now: Instant) {
        let gap = self.last_edit.replace(now).map(|last| now - last);
        if let Some(gap) = gap.filter(|gap| *gap < PAUSE) {
            blend(&mut self.gap, gap);
        }
    }

    pub fn answered(&mut self, cost: Duration) {
        blend(&mut self.cost, cost.min(PAUSE));
    }

    /// Until the next keystroke is overdue, but never longer than the work that it might save.
    pub fn wait(&self, now: Instant) -> Duration {
        let wait = (self.gap * 5 / 4).min(self.cost).min(LONGEST_WAIT);
        (self.last_edit).map_or(Duration::ZERO, |last| wait.saturating_sub(now - last))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The wait, in ms, some time after steady typing.
    fn wait(gap: u64, cost: u64, after: u64) -> u128 {
        let (mut pace, mut now) = (Pace::default(), Instant::now());
        for _ in 0..100 {
            now += Duration::from_millis(gap);
            pace.edited(now);
            pace.answered(Duration::from_millis(cost));
        }
        let wait = pace.wait(now + Duration::from_millis(after));
        (wait.as_micros() + 500) / 1000
    }

    #[test]
    fn the_wait_follows_the_typist_and_the_model() {
        assert_eq!(wait(80, 400, 0), 100);
        assert_eq!(wait(80, 400, 30), 70);
        assert_eq!(wait(80, 10, 0), 10);
        assert_eq!(wait(300, 400, 0), 150);
        assert_eq!(wait(80, 400, 1000), 0);
    }
}
