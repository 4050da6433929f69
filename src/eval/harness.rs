//! Joins a program to its tests, in each language's way, and runs them in the sandbox.

use std::{collections::BTreeSet, path::PathBuf, sync::LazyLock, time::Duration};

use anyhow::Result;
use regex::Regex;

use super::Task;
use crate::{
    cancel::Cancel,
    sandbox::{self, Job, Tool},
};

/// Printed after the last test, so that a program cannot pass by exiting early.
const FINISHED: &str = "anchor-ls: all tests ran";
/// How much longer than its CPU time a program may take, asleep or on a busy machine.
const WALL_FACTOR: u64 = 12;
/// Compilers get this much on top of the tests' time.
const COMPILE_SECONDS: u64 = 30;

/// HumanEval-X's own harness supplies these, and its reference solutions rely on that.
const CPP_HEADERS: &str = "#include <algorithm>\n#include <climits>\n\
    #include <math.h>\n#include <stdlib.h>\n#include <string>\n#include <vector>\n";
const GO_PACKAGES: &str = "bytes crypto/md5 fmt math math/rand regexp sort strconv strings testing \
    time unicode";

/// A language that has a harness.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Python,
    JavaScript,
    Java,
    Cpp,
    Go,
    Rust,
}

impl Dialect {
    pub fn named(name: &str) -> Option<Self> {
        [
            Self::Python,
            Self::JavaScript,
            Self::Java,
            Self::Cpp,
            Self::Go,
            Self::Rust,
        ]
        .into_iter()
        .find(|dialect| dialect.id().eq_ignore_ascii_case(name))
    }

    pub fn id(self) -> &'static str {
        match self {
            Self::Python => "python",
            Self::JavaScript => "javascript",
            Self::Java => "java",
            Self::Cpp => "cpp",
            Self::Go => "go",
            Self::Rust => "rust",
        }
    }
}

pub struct Harness {
    /// The folder that `scripts/eval-tools.sh` fills.
    pub libraries: PathBuf,
    pub cpu_seconds: u64,
}

/// One source file, and how to run it.
struct Recipe {
    name: &'static str,
    source: String,
    /// Shell lines, in which `$0` is the toolchain's program.
    build: &'static str,
    run: &'static str,
    /// What a successful run prints last.
    finished: &'static str,
}

impl Harness {
    /// Why `program` fails `tests`, or `None` if it passes.
    pub fn run(&self, task: &Task, program: &str, tests: &str) -> Result<Option<String>> {
        let recipe = recipe(task.dialect, program, tests);
        let name = Tool::name_for(task.dialect.id()).expect("every dialect has a toolchain");
        let tool = Tool::find(name)?;
        let Recipe { build, run, .. } = recipe;
        let script = format!("set -e\n{build}\nulimit -S -t {}\n{run}", self.cpu_seconds);
        let cpu_seconds = self.cpu_seconds + if build.is_empty() { 0 } else { COMPILE_SECONDS };
        let library = |name| self.libraries.join(name).to_string_lossy().into_owned();
        let job = Job {
            command: vec!["sh".into(), "-c".into(), script, tool.program()],
            files: vec![(recipe.name.into(), recipe.source)],
            tools: vec![tool],
            readable: vec![self.libraries.clone()],
            env: vec![
                ("LIBRARIES", library("")),
                ("PYTHONPATH", library("python")),
                ("PYTHONHASHSEED", "0".into()),
                ("OPENBLAS_NUM_THREADS", "1".into()),
                ("NODE_PATH", library("node_modules")),
            ],
            cpu_seconds,
            wall_time: Duration::from_secs(cpu_seconds * WALL_FACTOR),
        };
        let outcome = sandbox::run(&job, &Cancel::default())?;
        let early = !outcome.stdout.contains(recipe.finished);
        Ok(outcome
            .failure()
            .or_else(|| early.then(|| "exited before its tests ended".to_owned())))
    }
}

fn recipe(dialect: Dialect, program: &str, tests: &str) -> Recipe {
    match dialect {
        Dialect::Python => Recipe {
            name: "main.py",
            source: format!("{program}\n{tests}\n__import__('builtins').print('{FINISHED}')\n"),
            build: "",
            run: r#"exec "$0" main.py"#,
            finished: FINISHED,
        },
        Dialect::JavaScript => Recipe {
            name: "main.js",
            // Node's own `console.assert` only prints.
            source: format!(
                "console.assert = (ok) => {{ if (!ok) {{ console.trace(); process.exit(1); }} }};\n\
                 {program}\n;{tests}\n;console.log('{FINISHED}');\n"
            ),
            build: "",
            run: r#"exec "$0" main.js"#,
            finished: FINISHED,
        },
        Dialect::Java => Recipe {
            name: "Main.java",
            source: format!(
                "{program}\n{tests}\nclass AllTests {{ public static void main(String[] args) \
                 throws Throwable {{ Main.main(args); System.out.println(\"{FINISHED}\"); }} }}\n"
            ),
            build: r#"export JAVA_TOOL_OPTIONS='-Xmx512m -XX:+UseSerialGC -XX:TieredStopAtLevel=1'
                "$0" -proc:none -nowarn Main.java"#,
            run: "exec java -ea AllTests",
            finished: FINISHED,
        },
        Dialect::Cpp => Recipe {
            name: "main.cpp",
            source: format!(
                "{CPP_HEADERS}{program}\n{tests}\n#include <stdio.h>\n\
                 extern \"C\" int __real_main(int, char **);\n\
                 extern \"C\" int __wrap_main(int argc, char **argv) {{ \
                 return __real_main(argc, argv) || puts(\"{FINISHED}\") < 0; }}\n"
            ),
            // Falling off the end of a function traps, where it might return the answer by luck.
            build: r#"if grep -q '<openssl/' main.cpp; then crypto=-lcrypto; fi
                "$0" -std=c++17 -w -pipe -fsanitize=return -fsanitize-undefined-trap-on-error \
                main.cpp -Wl,--wrap=main $crypto -o main"#,
            run: "exec ./main",
            finished: FINISHED,
        },
        Dialect::Go => Recipe {
            name: "main_test.go",
            source: with_go_imports(&format!("{program}\n{tests}")),
            // Links to the prepared cache make one that Go can write to.
            build: r#"export GO111MODULE=off GOPATH=/usr/share/gocode CGO_ENABLED=0
                export GOCACHE="$PWD/cache"
                cp -Rs --no-preserve=mode "$LIBRARIES/go-cache" cache
                "$0" test -c -vet=off -ldflags='-s -w' -o main main_test.go"#,
            run: "exec ./main -test.v",
            finished: "--- PASS",
        },
        Dialect::Rust => Recipe {
            name: "main.rs",
            source: format!("{program}\n{tests}"),
            // A crate named here is only looked for if the program uses it.
            build: r#""$0" --edition 2021 --test -A warnings -C codegen-units=1 -C strip=symbols \
                -L "$LIBRARIES/rust" --extern rand --extern regex --extern md5 main.rs"#,
            run: "exec ./main --test-threads 1",
            finished: " ... ok\n\ntest result: ok",
        },
    }
}

/// Go rejects an unused import, and a body cannot change the imports above it. So this imports
/// exactly the packages that the code mentions, as an editor would on saving.
fn with_go_imports(source: &str) -> String {
    static HEADER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(?m)^(package \w+|import\s*(\([^)]*\)|".*"))"#).unwrap());
    static INERT: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"//.*|'(\\.|[^'\\])'|"(\\.|[^"\\\n])*""#).unwrap());
    static QUALIFIER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(\w+)\.[A-Z]").unwrap());

    let headers = HEADER.find_iter(source);
    let listed = headers.flat_map(|header| header.as_str().split('"').skip(1).step_by(2));
    let known: BTreeSet<_> = listed.chain(GO_PACKAGES.split_whitespace()).collect();
    let code = HEADER.replace_all(source, "");
    let bare = INERT.replace_all(&code, "");
    let used: BTreeSet<_> = QUALIFIER
        .captures_iter(&bare)
        .map(|c| c.extract::<1>().1[0])
        .collect();
    let imports: String = known
        .into_iter()
        .filter(|path| {
            path.rsplit('/')
                .next()
                .is_some_and(|name| used.contains(name))
        })
        .map(|path| format!("import \"{path}\"\n"))
        .collect();
    format!("package main\n{imports}{code}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn go_imports_follow_the_code() {
        let source = "import (\n\t\"math\"\n\t\"a/b\"\n)\n// math.Abs\nvar x = b.F(sort.Ints)";
        let expected =
            "package main\nimport \"a/b\"\nimport \"sort\"\n\n// math.Abs\nvar x = b.F(sort.Ints)";
        assert_eq!(with_go_imports(source), expected);
    }
}
