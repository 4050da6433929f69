//! Uses fewer threads while other programs hold some of the cores.
//!
//! ggml's threads spin as they wait for each other, about a thousand times a step. If two of them
//! must share a core, a step takes ten times as long as it would on one thread.

use std::time::{Duration, Instant};

/// A batch that missed this much of a core, on average, was held up.
const SHORTFALL: f64 = 0.4;
/// Shorter batches are too coarsely timed.
const MIN_BATCH: Duration = Duration::from_millis(10);
/// All threads are tried again after this long, and after longer each time that fails.
const FIRST_WAIT: Duration = Duration::from_millis(125);
const LONGEST_WAIT: Duration = Duration::from_secs(4);

pub struct Throttle {
    all: usize,
    threads: usize,
    /// Whether the last batch was held up. Once may be a passing burst, or weights being paged in.
    was_held_up: bool,
    since: Instant,
    wait: Duration,
}

impl Throttle {
    pub fn new(all: usize) -> Self {
        Self {
            all,
            threads: all,
            was_held_up: false,
            since: Instant::now(),
            wait: FIRST_WAIT,
        }
    }

    /// How many threads the next batch should use.
    pub fn threads(&mut self, now: Instant) -> usize {
        if self.threads < self.all && now - self.since > self.wait {
            (self.threads, self.was_held_up) = (self.all, true);
        }
        self.threads
    }

    /// Takes in a batch that ended `now`, with its duration and the CPU time that the process got.
    pub fn observe(&mut self, now: Instant, wall: Duration, cpu: Duration) {
        if wall < MIN_BATCH {
            return;
        }
        let cores = cpu.div_duration_f64(wall);
        let is_held_up = cores + SHORTFALL < self.threads as f64;
        if is_held_up && self.was_held_up && self.threads > 1 {
            (self.threads, self.since) = (((cores + SHORTFALL) as usize).max(1), now);
            self.wait = LONGEST_WAIT.min(2 * self.wait);
        } else if !is_held_up && self.threads == self.all {
            self.wait = FIRST_WAIT;
        }
        self.was_held_up = is_held_up;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn threads_follow_the_cores_that_are_free() {
        let (mut throttle, mut now) = (Throttle::new(4), Instant::now());
        let mut after = |seconds: u64, cores: f64| {
            let wall = Duration::from_millis(100);
            throttle.observe(now, wall, wall.mul_f64(cores));
            now += Duration::from_secs(seconds);
            throttle.threads(now)
        };
        assert_eq!([after(0, 3.9), after(0, 2.0), after(0, 3.9)], [4, 4, 4]);
        assert_eq!([after(0, 2.5), after(0, 2.5), after(0, 2.0)], [4, 2, 2]);
        assert_eq!(
            [after(4, 2.0), after(0, 0.2), after(4, 1.0), after(0, 4.0)],
            [4, 1, 4, 4]
        );
    }
}
