//! The binary and the models that the tests share.

use std::{
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};

/// `ANCHOR_LS_BIN`, to test an installed binary; else the one just built.
pub fn binary() -> PathBuf {
    std::env::var_os("ANCHOR_LS_BIN").map_or(env!("CARGO_BIN_EXE_anchor-ls").into(), PathBuf::from)
}

/// The binary, out of reach of the user's own settings.
pub fn command() -> Command {
    let config = Path::new(env!("CARGO_TARGET_TMPDIR")).join("empty.toml");
    std::fs::write(&config, "").unwrap();
    let mut command = Command::new(binary());
    command
        .env("ANCHOR_LS_CONFIG", config)
        .env_remove("ANCHOR_LS_MODEL");
    command
}

/// Runs a command that must succeed, and returns its stdout.
pub fn stdout(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{command:?} failed: {stderr}");
    String::from_utf8(output.stdout).unwrap()
}

fn pull(name: &str) -> PathBuf {
    stdout(command().args(["model", "pull", name]))
        .trim_end()
        .into()
}

pub fn model() -> PathBuf {
    static PATH: LazyLock<PathBuf> = LazyLock::new(|| pull("smollm2-360m"));
    PATH.clone()
}

pub fn small_model() -> PathBuf {
    static PATH: LazyLock<PathBuf> = LazyLock::new(|| pull("smollm2-135m"));
    PATH.clone()
}
