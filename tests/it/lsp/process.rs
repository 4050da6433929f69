//! The server's CPU time and memory, from `/proc`.

use std::{fs, thread, time::Duration};

use super::client::Client;

/// The time that its living threads have run.
pub fn cpu(client: &Client) -> Duration {
    let threads = fs::read_dir(format!("/proc/{}/task", client.child.id())).unwrap();
    let nanoseconds = threads.filter_map(|thread| {
        let figures = fs::read_to_string(thread.ok()?.path().join("schedstat")).ok()?;
        Some(figures.split(' ').next()?.parse::<u64>().unwrap())
    });
    let total = Duration::from_nanos(nanoseconds.sum());
    assert!(
        !total.is_zero(),
        "this kernel keeps no scheduler statistics"
    );
    total
}

pub fn cpu_over(client: &Client, period: Duration) -> Duration {
    let before = cpu(client);
    thread::sleep(period);
    cpu(client).saturating_sub(before)
}

/// Resident memory that is not a mapped file, in MB.
pub fn private_memory(client: &Client) -> f64 {
    let status = fs::read_to_string(format!("/proc/{}/status", client.child.id())).unwrap();
    let line = status
        .lines()
        .find_map(|it| it.strip_prefix("RssAnon:"))
        .unwrap();
    line.trim_end_matches("kB").trim().parse::<f64>().unwrap() * 1024.0 / 1e6
}
