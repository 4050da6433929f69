//! Runs generated code under bubblewrap: no network, no lasting writes, and little to read.

mod tool;

use std::{
    fs,
    io::Read,
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    sync::atomic::{AtomicBool, Ordering},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail, ensure};
use wait_timeout::ChildExt;

pub use self::tool::Tool;
use crate::cancel::Cancel;

/// The only writable folder, and the working directory. It lives in memory and dies with the job.
const FOLDER: &str = "/tmp/job";
const FOLDER_BYTES: u64 = 256 << 20;
const MEMORY_BYTES: u64 = 2 << 30;
const OUTPUT_BYTES: usize = 1 << 20;
const PROCESSES: u32 = 256;

/// What programs need of the host. `/etc` as a whole is left out because it holds secrets.
const SYSTEM: [&str; 8] = [
    "/usr",
    "/bin",
    "/lib",
    "/lib32",
    "/lib64",
    "/etc/alternatives",
    "/etc/ld.so.cache",
    "/etc/localtime",
];

/// How a shell or bubblewrap reports a process that SIGXCPU ended.
const OUT_OF_CPU: i32 = 128 + 24;

/// A command, and everything that it may see.
#[derive(Clone, Debug, Default)]
pub struct Job {
    pub command: Vec<String>,
    /// The names and contents of read-only files in the working directory.
    pub files: Vec<(String, String)>,
    pub tools: Vec<Tool>,
    /// More host paths to show, read-only.
    pub readable: Vec<PathBuf>,
    pub env: Vec<(&'static str, String)>,
    /// The limit for each process. Unlike the clock, it doesn't depend on how busy the machine is.
    pub cpu_seconds: u64,
    /// The limit for the whole job.
    pub wall_time: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Code(i32),
    TimedOut,
    TooMuchOutput,
}

#[derive(Debug)]
pub struct Outcome {
    pub exit: Exit,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    /// Why the job failed, with the end of its output, or `None` if it succeeded.
    pub fn failure(&self) -> Option<String> {
        const LINES: usize = 8;
        const WIDTH: usize = 200;
        let mut message = match self.exit {
            Exit::Code(0) => return None,
            Exit::Code(code) => format!("exited with status {code}"),
            Exit::TimedOut => "ran past its time limit".to_owned(),
            Exit::TooMuchOutput => return Some("printed more than its limit".to_owned()),
        };
        for stream in [&self.stdout, &self.stderr] {
            let lines = stream.lines().filter(|line| !line.trim().is_empty());
            let tail: Vec<_> = lines.rev().take(LINES).collect();
            for line in tail.iter().rev() {
                message.push('\n');
                // The text reaches a terminal, so it may carry no escape sequences.
                message.extend(line.chars().filter(|c| !c.is_control()).take(WIDTH));
            }
        }
        Some(message)
    }
}

/// Fails on a system that has no sandbox at all.
pub fn ensure_supported() -> Result<()> {
    ensure!(
        cfg!(target_os = "linux"),
        "generated code only runs in a sandbox, and the sandbox (bubblewrap) needs Linux"
    );
    Ok(())
}

/// Runs the job to its end. An error means that it was cancelled or that there is no sandbox.
pub fn run(job: &Job, cancel: &Cancel) -> Result<Outcome> {
    ensure_supported()?;
    cancel.check()?;
    let inputs = tempfile::tempdir().context("cannot create a temporary folder")?;
    let mut child = bubblewrap(job, inputs.path())?.spawn().context(
        "generated code only runs in a sandbox, and `bwrap` did not start: \
         install bubblewrap 0.8 or later",
    )?;
    let mut stdout = child.stdout.take().expect("stdout is piped");
    let stderr = child.stderr.take().expect("stderr is piped");

    // The job's first byte shows that the sandbox is up. Until then a failure is bubblewrap's
    // own, and killing bubblewrap would not take the job with it.
    let flooded = AtomicBool::new(false);
    if stdout.read_exact(&mut [0]).is_err() {
        let reason = capture(stderr, &flooded);
        child.wait()?;
        bail!(
            "generated code only runs in a sandbox, which needs bubblewrap 0.8 or later and \
             permission to create user namespaces: {}",
            reason.trim()
        );
    }
    thread::scope(|scope| {
        let stdout = scope.spawn(|| capture(stdout, &flooded));
        let stderr = scope.spawn(|| capture(stderr, &flooded));
        let exit = wait(&mut child, job.wall_time, &flooded, cancel);
        child.kill()?;
        child.wait()?;
        // The pipes close when the last process of the job has died.
        let [stdout, stderr] = [stdout, stderr].map(|reader| reader.join().unwrap_or_default());
        let exit = exit?;
        Ok(Outcome {
            exit: if flooded.load(Ordering::Relaxed) {
                Exit::TooMuchOutput
            } else {
                exit
            },
            stdout,
            stderr,
        })
    })
}

fn bubblewrap(job: &Job, inputs: &Path) -> Result<Command> {
    let mut bwrap = Command::new("bwrap");
    bwrap.args(["--unshare-all", "--unshare-user", "--disable-userns"]);
    bwrap.args(["--die-with-parent", "--new-session", "--cap-drop", "ALL"]);
    bwrap.args(["--proc", "/proc", "--dev", "/dev"]);
    bwrap.args(["--size", &FOLDER_BYTES.to_string(), "--tmpfs", FOLDER]);

    let tools = job.tools.iter().flat_map(|tool| &tool.readable);
    let readable = tools.chain(&job.readable).map(PathBuf::as_path);
    for path in SYSTEM.iter().map(Path::new).chain(readable) {
        if SYSTEM.iter().all(|system| !inside(path, system)) {
            bwrap.arg("--ro-bind-try").args([path, path]);
        }
    }
    for (name, contents) in &job.files {
        let source = inputs.join(name);
        fs::write(&source, contents).context("cannot write to the temporary folder")?;
        bwrap.arg("--ro-bind").arg(source);
        bwrap.arg(Path::new(FOLDER).join(name));
    }
    for mount in ["/", "/dev", "/proc"] {
        bwrap.args(["--remount-ro", mount]);
    }

    let folders = job.tools.iter().filter_map(|tool| tool.program.parent());
    let path = std::env::join_paths(folders.chain(["/usr/bin", "/bin"].map(Path::new)))?;
    // Cleared here and not by `--clearenv`, which leaves the variables in /proc/1/environ.
    bwrap.env_clear();
    bwrap.envs(std::env::var_os("PATH").map(|host| ("PATH", host)));
    bwrap.args(["--setenv", "PATH"]).arg(path);
    let fixed = [("HOME", FOLDER), ("TMPDIR", FOLDER), ("LANG", "C.UTF-8")];
    let chosen = job.env.iter().map(|(name, value)| (*name, value.as_str()));
    for (name, value) in fixed.into_iter().chain(chosen) {
        bwrap.args(["--setenv", name, value]);
    }

    bwrap.args(["--chdir", FOLDER, "--", "prlimit", "--core=0"]);
    // Not the address space, of which V8, the JVM and Go reserve far more than they use.
    bwrap.arg(format!("--data={MEMORY_BYTES}"));
    bwrap.arg(format!("--nproc={PROCESSES}"));
    bwrap.arg(format!("--cpu={}:{}", job.cpu_seconds, job.cpu_seconds + 1));
    bwrap.args(["--", "sh", "-c", r#"printf .; exec "$@""#, "sh"]);
    bwrap.args(&job.command);
    bwrap.stdin(Stdio::null());
    bwrap.stdout(Stdio::piped()).stderr(Stdio::piped());
    Ok(bwrap)
}

fn inside(path: &Path, folder: &str) -> bool {
    path != Path::new(folder) && path.starts_with(folder)
}

fn wait(child: &mut Child, limit: Duration, flooded: &AtomicBool, cancel: &Cancel) -> Result<Exit> {
    let started = Instant::now();
    loop {
        if let Some(status) = child.wait_timeout(Duration::from_millis(20))? {
            return Ok(match status.code().context("the sandbox was killed")? {
                OUT_OF_CPU => Exit::TimedOut,
                code => Exit::Code(code),
            });
        }
        cancel.check()?;
        if flooded.load(Ordering::Relaxed) {
            return Ok(Exit::TooMuchOutput);
        }
        if started.elapsed() > limit {
            return Ok(Exit::TimedOut);
        }
    }
}

fn capture(stream: impl Read, flooded: &AtomicBool) -> String {
    let mut bytes = Vec::new();
    // A broken pipe only ends the output early.
    let _ = stream.take(OUTPUT_BYTES as u64 + 1).read_to_end(&mut bytes);
    if bytes.len() > OUTPUT_BYTES {
        flooded.store(true, Ordering::Relaxed);
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

#[cfg(all(test, target_os = "linux"))]
mod tests;
