use std::net::{TcpListener, TcpStream};

use super::*;
use crate::cancel::Cancelled;

fn python(source: &str) -> Job {
    let tool = Tool::find("python3").unwrap();
    Job {
        command: vec![tool.program(), "main.py".into()],
        files: vec![("main.py".into(), source.into())],
        tools: vec![tool],
        cpu_seconds: 60,
        wall_time: Duration::from_secs(120),
        ..Job::default()
    }
}

fn finish(job: &Job) -> Outcome {
    run(job, &Cancel::default()).unwrap()
}

#[test]
fn reports_output_and_status() {
    let outcome = finish(&python("print('größe'); raise SystemExit(3)"));
    assert_eq!(outcome.stdout, "größe\n");
    assert_eq!(outcome.failure().unwrap(), "exited with status 3\ngröße");
}

#[test]
fn writes_only_in_its_own_folder() {
    let [shown, hidden] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let mut job = python(&format!(
        "for folder in ['.', '..', {:?}, {:?}]:
    try:
        open(folder + '/written', 'w').close()
        print(folder)
    except OSError:
        pass",
        shown.path(),
        hidden.path()
    ));
    job.readable.push(shown.path().into());
    assert_eq!(finish(&job).stdout, ".\n");
    for folder in [shown, hidden] {
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
    }
}

#[test]
fn sees_neither_other_files_nor_the_environment() {
    let secret = tempfile::NamedTempFile::new().unwrap();
    let source = format!(
        "import os; print(os.path.exists({:?}), *sorted(os.environ))",
        secret.path()
    );
    let stdout = finish(&python(&source)).stdout;
    // Some shells add variables of their own.
    let words = stdout.split_whitespace();
    let words: Vec<_> = words.filter(|w| !["SHLVL", "_"].contains(w)).collect();
    assert_eq!(words, ["False", "HOME", "LANG", "PATH", "PWD", "TMPDIR"]);
}

#[test]
fn a_tool_does_not_expose_its_neighbours() {
    let home = tempfile::tempdir().unwrap();
    let [program, secret] = ["bin/tool", "credentials"].map(|name| home.path().join(name));
    fs::create_dir(home.path().join("bin")).unwrap();
    fs::write(&program, "").unwrap();
    fs::write(&secret, "").unwrap();
    let mut job = python(&format!(
        "import os; print(os.path.exists({program:?}), os.path.exists({secret:?}))"
    ));
    let tool = Tool::find(program.to_str().unwrap()).unwrap();
    job.tools.push(tool);
    assert_eq!(finish(&job).stdout, "True False\n");
}

#[test]
fn cannot_reach_a_loopback_listener() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let outcome = finish(&python(&format!(
        "import socket; socket.create_connection(('127.0.0.1', {}))",
        address.port()
    )));
    assert!(outcome.stderr.contains("ConnectionRefusedError"));
    // The listener works, and the first to reach it is this test.
    let ours = TcpStream::connect(address).unwrap();
    assert_eq!(listener.accept().unwrap().1, ours.local_addr().unwrap());
}

/// `run` reads the pipes to their end, so it returns only if the detached child died too.
#[test]
fn nothing_outlives_the_time_limit() {
    let mut job = python("import os, time\nif os.fork() == 0: os.setsid()\ntime.sleep(3600)");
    job.wall_time = Duration::from_secs(1);
    assert_eq!(finish(&job).exit, Exit::TimedOut);
}

#[test]
fn nothing_outlives_a_finished_job() {
    let job = python("import os, time\nif os.fork() == 0: os.setsid(); time.sleep(3600)");
    assert_eq!(finish(&job).exit, Exit::Code(0));
}

#[test]
fn a_busy_loop_runs_out_of_cpu_time() {
    let mut job = python("while True: pass");
    job.cpu_seconds = 1;
    job.wall_time = Duration::MAX;
    assert_eq!(finish(&job).exit, Exit::TimedOut);
}

#[test]
fn memory_and_output_are_limited() {
    let outcome = finish(&python("bytes(3 << 30)"));
    assert!(outcome.stderr.contains("MemoryError"));
    let outcome = finish(&python("while True: print('x' * 9999)"));
    assert_eq!(outcome.exit, Exit::TooMuchOutput);
}

#[test]
fn can_be_cancelled() {
    let job = python("import time; time.sleep(3600)");
    let cancel = Cancel::default();
    thread::scope(|scope| {
        let running = scope.spawn(|| run(&job, &cancel));
        thread::sleep(Duration::from_millis(200));
        cancel.cancel();
        assert!(running.join().unwrap().unwrap_err().is::<Cancelled>());
    });
}
