//! Runs `anchor-ls model` on a cache of its own.

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use tempfile::TempDir;

use crate::support;

/// An empty `HF_HOME`, cut off from the user's own and from the real Hub.
pub struct Home {
    folder: TempDir,
    variables: Vec<(&'static str, String)>,
}

impl Home {
    pub fn new() -> Self {
        Self {
            folder: TempDir::new().unwrap(),
            variables: vec![("HF_HUB_OFFLINE", "1".to_owned())],
        }
    }

    pub fn with(mut self, name: &'static str, value: &str) -> Self {
        self.variables.push((name, value.to_owned()));
        self
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// The binary, with no arguments yet.
    pub fn program(&self) -> Command {
        let mut command = support::command();
        for (name, _) in std::env::vars_os() {
            let upper = name.to_string_lossy().to_uppercase();
            if upper.starts_with("HF_") || upper.ends_with("_PROXY") {
                command.env_remove(name);
            }
        }
        command
            .env("HF_HOME", self.path())
            .envs(self.variables.clone());
        command
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.program();
        command.arg("model").args(args);
        command
    }

    /// The output or the error message. A crash fails the test.
    pub fn run(&self, args: &[&str]) -> Result<String, String> {
        let output = self.command(args).output().unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
        assert!(!stderr.contains("panicked"), "{stderr}");
        match output.status.code() {
            Some(0) => Ok(String::from_utf8(output.stdout)
                .unwrap()
                .trim_end()
                .to_owned()),
            Some(1) if output.stdout.is_empty() && stderr.contains("error: ") => Err(stderr),
            _ => panic!("{}: {stderr}", output.status),
        }
    }

    pub fn pull(&self, spec: &str) -> Result<PathBuf, String> {
        self.run(&["pull", spec]).map(PathBuf::from)
    }

    /// Everything here that could be taken for a model.
    pub fn ggufs(&self) -> Vec<PathBuf> {
        let walk = ignore::WalkBuilder::new(self.path())
            .standard_filters(false)
            .build();
        let paths = walk.map(|entry| entry.unwrap().into_path());
        paths
            .filter(|path| path.extension().is_some_and(|end| end == "gguf"))
            .collect()
    }
}
