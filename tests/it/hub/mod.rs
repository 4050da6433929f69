//! `model pull`, `list` and `remove` against a mock hub.

mod home;
mod mock;

use std::{fs, path::PathBuf, process::Stdio, thread, time::Duration};

use serde_json::json;
use tempfile::TempDir;

use crate::import::checkpoint::{Checkpoint, Files};
pub use home::Home;
pub use mock::Hub;
use mock::{COMMIT, Fault};

const REPOSITORY: &str = "acme/coder";
const CACHED: &str = "hub/models--acme--coder";
const GGUF: &str = "coder-q8_0.gguf";
const SIZE: usize = 200_000;

impl Home {
    pub fn at(hub: &Hub) -> Self {
        Self::new()
            .with("HF_ENDPOINT", &hub.address)
            .with("HF_HUB_OFFLINE", "0")
    }

    fn partial(&self) -> PathBuf {
        let blobs = self.path().join(CACHED).join("blobs");
        fs::create_dir_all(&blobs).unwrap();
        blobs.join(mock::checksum(GGUF, &content(GGUF)) + ".incomplete")
    }

    #[track_caller]
    fn check_pulls(&self) {
        assert!(fs::read(self.pull(REPOSITORY).unwrap()).unwrap() == content(GGUF));
    }

    #[track_caller]
    fn check_fails(&self, expected: &str) {
        let error = self.pull(REPOSITORY).unwrap_err();
        assert!(error.contains(expected), "{error}");
        assert!(self.ggufs().is_empty());
    }
}

fn content(name: &str) -> Vec<u8> {
    let mut bytes = vec![0; SIZE];
    fastrand::Rng::with_seed(0).fill(&mut bytes);
    bytes[..name.len()].copy_from_slice(name.as_bytes());
    bytes
}

fn files(names: &[&str]) -> Files {
    names
        .iter()
        .map(|&name| (name.to_owned(), content(name)))
        .collect()
}

/// A hub with one GGUF, whose downloads meet these faults in turn.
fn setup(faults: impl IntoIterator<Item = Fault>) -> (Hub, Home) {
    let hub = Hub::new(files(&[GGUF]));
    hub.state().faults.extend(faults);
    let home = Home::at(&hub);
    (hub, home)
}

#[test]
fn a_pull_fills_the_standard_cache_and_then_needs_no_request() {
    let (hub, home) = setup([]);
    let cached = home.path().join(CACHED);
    let path = home.pull(REPOSITORY).unwrap();
    assert_eq!(path, cached.join("snapshots").join(COMMIT).join(GGUF));
    assert_eq!(
        fs::read_to_string(cached.join("refs/main")).unwrap(),
        COMMIT
    );
    assert!(fs::read(home.partial().with_extension("")).unwrap() == content(GGUF));

    hub.state().seen.clear();
    home.check_pulls();
    // Another program has seen a newer commit.
    fs::write(cached.join("refs/main"), "f".repeat(40)).unwrap();
    home.check_pulls();
    assert!(hub.state().seen.is_empty());
}

#[test]
fn offline_mode_makes_no_request() {
    let (hub, home) = setup([]);
    home.with("HF_HUB_OFFLINE", "TRUE")
        .check_fails("HF_HUB_OFFLINE is set");
    assert!(hub.state().seen.is_empty());
}

#[test]
fn hf_hub_cache_moves_the_downloads() {
    let (_hub, home) = setup([]);
    let elsewhere = TempDir::new().unwrap();
    let home = home.with("HF_HUB_CACHE", elsewhere.path().to_str().unwrap());
    assert!(
        home.pull(REPOSITORY)
            .unwrap()
            .starts_with(elsewhere.path().join("models--acme--coder"))
    );
}

#[test]
fn a_cut_download_resumes_for_as_long_as_it_advances() {
    let (hub, home) = setup((40..47).map(Fault::Cut));
    home.check_pulls();
    assert_eq!(
        hub.offsets(GGUF),
        [0, 40, 41, 42, 43, 44, 45, 46].map(|percent| SIZE * percent / 100)
    );
}

#[test]
fn a_silent_connection_is_given_up_and_resumed() {
    let (hub, home) = setup([Fault::Stall(40)]);
    home.with("HF_HUB_DOWNLOAD_TIMEOUT", "2").check_pulls();
    assert!(hub.offsets(GGUF).contains(&(SIZE * 40 / 100)));
}

#[test]
fn a_killed_pull_leaves_no_model_and_the_next_resumes() {
    let (hub, home) = setup([Fault::Stall(40)]);
    let mut child = home
        .command(&["pull", REPOSITORY])
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let cut = SIZE * 40 / 100;
    while home.partial().metadata().map_or(0, |file| file.len()) != cut as u64 {
        assert!(child.try_wait().unwrap().is_none());
        thread::sleep(Duration::from_millis(10));
    }
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(home.ggufs().is_empty());
    home.check_pulls();
    assert_eq!(hub.offsets(GGUF), [0, cut]);
}

#[test]
fn a_server_that_ignores_ranges_restarts_the_download() {
    let (hub, home) = setup([Fault::Cut(40), Fault::IgnoreRange]);
    home.check_pulls();
    assert_eq!(hub.offsets(GGUF).len(), 2);
}

#[test]
fn a_corrupt_leftover_is_replaced() {
    for (length, offsets) in [(10, &[10, 0][..]), (SIZE, &[0]), (SIZE + 1, &[0])] {
        let (hub, home) = setup([]);
        fs::write(home.partial(), vec![b'x'; length]).unwrap();
        home.check_pulls();
        assert_eq!(hub.offsets(GGUF), offsets);
    }
}

#[test]
fn wrong_content_is_never_kept() {
    for wrong in [
        b"<html>Sign in</html>".to_vec(),
        vec![0; SIZE],
        [content(GGUF), vec![0]].concat(),
    ] {
        let (_hub, home) = setup([Fault::Replace(wrong)]);
        home.check_fails("does not match the size and checksum");
        home.check_pulls();
    }
    let files = Checkpoint::new(json!({})).files();
    let wrong = Fault::Replace(vec![b' '; files["config.json"].len()]);
    let hub = Hub::new(files);
    hub.state().faults.push_back(wrong);
    Home::at(&hub).check_fails("config.json does not match");
}

#[test]
fn two_pulls_at_once_download_once() {
    for files in [files(&[GGUF]), Checkpoint::new(json!({})).files()] {
        let hub = Hub::new(files.clone());
        hub.state().faults.push_back(Fault::Slow);
        let home = Home::at(&hub);
        let paths = thread::scope(|scope| {
            let pulls = [(); 2].map(|()| scope.spawn(|| home.pull(REPOSITORY).unwrap()));
            pulls.map(|pull| pull.join().unwrap())
        });
        assert_eq!(paths[0], paths[1]);
        assert_eq!(home.ggufs(), paths[..1]);
        for name in files.keys() {
            assert_eq!(hub.offsets(name), [0], "{name}");
        }
    }
}

/// Every write to `/dev/full` fails as on a full disk.
#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_reported_and_leaves_no_model() {
    use std::os::unix::fs::symlink;

    let (_hub, home) = setup([]);
    symlink("/dev/full", home.partial()).unwrap();
    home.check_fails("the disk is full");
    fs::remove_file(home.partial()).unwrap();
    home.check_pulls();

    let hub = Hub::new(Checkpoint::new(json!({})).files());
    let home = Home::at(&hub);
    let imports = home.path().join("assets/anchor-ls/models--acme--coder");
    fs::create_dir_all(&imports).unwrap();
    symlink("/dev/full", imports.join("incomplete")).unwrap();
    home.check_fails("the disk is full");
    home.pull(REPOSITORY).unwrap();
}

#[test]
fn overload_is_retried_but_not_forever() {
    let (hub, home) = setup([Fault::Status(429), Fault::Status(502)]);
    hub.state().statuses.extend([429, 500, 503]);
    home.check_pulls();

    let (hub, home) = setup([]);
    hub.state().statuses.extend([503; 20]);
    home.check_fails("503 for acme/coder; the hub is in trouble");
    assert_eq!(hub.state().seen.len(), 6);
}

#[test]
fn a_refusal_says_what_to_do_and_is_not_retried() {
    for (status, advice) in [
        (401, "needs a token in HF_TOKEN"),
        (403, "accept the model's terms"),
        (404, "check the name"),
    ] {
        let (hub, home) = setup([Fault::Status(status)]);
        hub.state().statuses.push_back(status);
        home.check_fails(advice);
        assert_eq!(hub.state().seen.len(), 1);
        home.check_fails(&format!("{status} for acme/coder"));
        assert_eq!(hub.offsets(GGUF).len(), 1);
    }
    let (hub, home) = setup([]);
    hub.state().statuses.push_back(200);
    home.check_fails("is not a hub's");
}

#[test]
fn the_token_goes_to_the_hub_and_nowhere_else() {
    for (variable, expected) in [("", "Bearer saved"), ("given", "Bearer given")] {
        let storage = Hub::new(files(&[GGUF]));
        let (hub, home) = setup([
            Fault::Redirect(String::new()),
            Fault::Cut(40),
            Fault::Redirect(storage.address.clone()),
        ]);
        fs::write(home.path().join("token"), "saved\r\n").unwrap();
        home.with("HF_TOKEN", variable).check_pulls();
        assert!(
            hub.state()
                .seen
                .iter()
                .all(|seen| seen.authorization.as_deref() == Some(expected))
        );
        assert_eq!(storage.offsets(GGUF), [SIZE * 40 / 100]);
        assert_eq!(storage.state().seen[0].authorization, None);
    }
}

#[test]
fn names_and_checksums_from_the_hub_never_leave_the_cache() {
    let hub = Hub::new(Files::new());
    let home = Home::at(&hub);
    let absolute = home.path().join("absolute.gguf");
    hub.state().files = files(&["../../../../up.gguf", absolute.to_str().unwrap()]);
    home.check_fails("has no model.safetensors");

    let (hub, home) = setup([]);
    hub.state().checksum = Some("../../../up.gguf".to_owned());
    home.check_fails("no checksum");
    assert!(hub.offsets(GGUF).is_empty());
}

#[test]
fn quantisations_are_pulled_and_removed_one_by_one() {
    let parts = [
        "big one/m-Q4_K_M-00001-of-00002.gguf",
        "big one/m-Q4_K_M-00002-of-00002.gguf",
    ];
    let hub = Hub::new(files(&[
        "README.md",
        "mmproj-q8_0.gguf",
        GGUF,
        parts[0],
        parts[1],
    ]));
    let home = Home::at(&hub);
    home.check_pulls();
    let error = home.pull("acme/coder:Q2_K").unwrap_err();
    assert!(
        error.contains(&format!("it has {}, {GGUF}\n", parts[0])),
        "{error}"
    );

    // Half of a split model is not a model.
    hub.state()
        .faults
        .extend([Fault::IgnoreRange, Fault::Status(404)]);
    home.pull("acme/coder:q4_k_m").unwrap_err();
    let first = home.pull("acme/coder:q4_k_m").unwrap();
    assert!(first.ends_with(parts[0]) && home.ggufs().len() == 3);

    home.run(&["remove", "acme/coder:q4_k_m"]).unwrap();
    assert_eq!(
        fs::read_dir(home.path().join(CACHED).join("blobs"))
            .unwrap()
            .count(),
        1
    );
    home.check_pulls();
    assert_eq!(hub.offsets(GGUF), [0]);
}

#[test]
fn a_catalog_model_is_imported_listed_and_removed() {
    let mut files = Checkpoint {
        shards: 2,
        ..Checkpoint::new(json!({}))
    }
    .files();
    files.insert("pytorch_model.bin".to_owned(), vec![0]);
    let hub = Hub::new(files);
    let home = Home::at(&hub);
    let installed = || {
        let list = home.run(&["list"]).unwrap();
        let rows = list.lines().filter(|row| row.contains(" installed "));
        rows.map(|row| row.split(' ').next().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    let path = home.pull("smollm2-135m").unwrap();
    let name = "assets/anchor-ls/models--HuggingFaceTB--SmolLM2-135M-Instruct/SmolLM2-135M-Instruct-q8_0.gguf";
    assert_eq!(path, home.path().join(name));
    assert_eq!(installed(), ["smollm2-135m"]);
    assert!(hub.offsets("pytorch_model.bin").is_empty());

    // Either the import or the download is enough without the other.
    hub.state().seen.clear();
    fs::remove_file(&path).unwrap();
    assert_eq!(home.pull("smollm2-135m").unwrap(), path);
    fs::remove_dir_all(home.path().join("hub")).unwrap();
    assert_eq!(home.pull("smollm2-135m").unwrap(), path);
    assert!(hub.state().seen.is_empty());

    home.run(&["pull", "smollm2-135m", "--unquantized"])
        .unwrap();
    home.run(&["remove", "smollm2-135m"]).unwrap();
    assert!(installed().is_empty() && home.ggufs().is_empty());
    assert!(
        home.run(&["remove", "smollm2-135m"])
            .unwrap_err()
            .contains("is not installed")
    );
}

#[test]
fn another_architecture_is_refused_before_its_weights_are_downloaded() {
    let hub = Hub::new(Checkpoint::new(json!({ "model_type": "gpt2" })).files());
    Home::at(&hub).check_fails("convert_hf_to_gguf.py");
    assert!(hub.offsets("model.safetensors").is_empty());
}
