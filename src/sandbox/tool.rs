//! Finds a program on the host, and the least of the host that it needs in the sandbox.

use std::{
    collections::BTreeMap,
    env, fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::{Mutex, PoisonError},
};

use anyhow::{Context, Result, ensure};

/// The parts of an installation that hold programs and libraries. Never the whole of it: the
/// parent of a `bin` folder may be the user's home, or `~/.cargo` with its credentials.
const PARTS: [&str; 7] = [
    "bin",
    "conf",
    "include",
    "lib",
    "lib64",
    "libexec",
    "pyvenv.cfg",
];

#[derive(Clone, Debug)]
pub struct Tool {
    pub(super) program: PathBuf,
    pub(super) readable: Vec<PathBuf>,
}

impl Tool {
    /// Looks `name` up on `PATH`, once.
    pub fn find(name: &str) -> Result<Self> {
        static FOUND: Mutex<BTreeMap<String, Tool>> = Mutex::new(BTreeMap::new());
        super::ensure_supported()?;
        let mut found = FOUND.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(tool) = found.get(name) {
            return Ok(tool.clone());
        }
        let tool = Self::locate(name)
            .with_context(|| format!("cannot run `{name}`: install it and put it on PATH"))?;
        found.insert(name.to_owned(), tool.clone());
        Ok(tool)
    }

    /// The program that compiles or runs a language, by language id.
    pub fn name_for(language: &str) -> Option<&'static str> {
        Some(match language {
            "python" => "python3",
            "javascript" | "typescript" => "node",
            "rust" => "rustc",
            "go" => "go",
            "java" => "javac",
            "cpp" => "g++",
            _ => return None,
        })
    }

    /// The program's path, which is the same inside the sandbox.
    pub fn program(&self) -> String {
        self.program.to_string_lossy().into_owned()
    }

    /// What is on `PATH` is often a version manager's shim, which is slow and reads the user's
    /// home, so a toolchain is asked where it really is.
    fn locate(name: &str) -> Result<Self> {
        match name {
            "python3" => {
                let script = "import sys; print(sys.executable); print(sys.base_prefix)";
                let answer = ask(name, &["-I", "-c", script])?;
                let (program, base) = answer.split_once('\n').context("no installation")?;
                let mut tool = Self::at(program.into());
                tool.readable.extend(parts(Path::new(base)));
                Ok(tool)
            }
            "node" => Ok(Self::at(ask(name, &["-p", "process.execPath"])?.into())),
            "rustc" | "rustdoc" | "cargo" => {
                let root = PathBuf::from(ask("rustc", &["--print", "sysroot"])?);
                Ok(Self::at(root.join("bin").join(name)))
            }
            "go" => {
                let mut tool = Self::at(on_path(name)?);
                tool.readable.push(ask(name, &["env", "GOROOT"])?.into());
                Ok(tool)
            }
            "java" | "javac" => {
                let mut tool = Self::at(on_path(name)?);
                // Linux distributions keep the JDK's configuration in /etc/java*.
                let etc = fs::read_dir("/etc")?.flatten();
                let java = etc.filter(|e| e.file_name().to_string_lossy().starts_with("java"));
                tool.readable.extend(java.map(|entry| entry.path()));
                Ok(tool)
            }
            _ => Ok(Self::at(on_path(name)?)),
        }
    }

    fn at(program: PathBuf) -> Self {
        let bin = program.parent().filter(|folder| folder.ends_with("bin"));
        let readable = match bin.and_then(Path::parent) {
            Some(prefix) => parts(prefix).collect(),
            None => vec![program.clone()],
        };
        Self { program, readable }
    }
}

fn parts(prefix: &Path) -> impl Iterator<Item = PathBuf> {
    PARTS.iter().map(move |part| prefix.join(part))
}

fn on_path(name: &str) -> Result<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    // A relative entry would let the open project supply the program.
    let found = env::split_paths(&path)
        .map(|folder| folder.join(name))
        .find(|program| program.is_absolute() && program.is_file())
        .context("not found")?;
    Ok(found.canonicalize()?)
}

fn ask(program: &str, args: &[&str]) -> Result<String> {
    // From the root, so that no file of the open project chooses what runs outside the sandbox.
    let mut command = Command::new(program);
    command.args(args).current_dir("/").stdin(Stdio::null());
    let output = command.output()?;
    ensure!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr).trim()
    );
    Ok(String::from_utf8(output.stdout)?.trim().to_owned())
}
