//! Reads tasks from JSON Lines, in the forms of HumanEval, HumanEval-X and MBPP.

use std::{
    collections::HashSet,
    fs::File,
    io::{self, Read},
    ops::Range,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use anyhow::{Context, Result, bail, ensure};
use flate2::read::MultiGzDecoder;
use regex::Regex;
use serde::Deserialize;
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::harness::Dialect;
use crate::{
    anchor::{Anchor, Strength},
    complete::Request,
    syntax::{Language, is_word},
    text,
};

#[derive(Clone, Debug)]
pub struct Task {
    pub id: String,
    pub dialect: Dialect,
    /// The file up to the cursor.
    pub prompt: String,
    /// The deciding words, in the prompt.
    pub mark: Option<Range<usize>>,
    /// The strength that the tests expect of the mark, if not the default.
    pub strength: Option<Strength>,
    /// A whole program that passes.
    pub reference: Option<String>,
    /// A whole program that misses the point of the mark.
    pub habitual: Option<String>,
    pub tests: String,
    /// MBPP+'s tests, which share a file with MBPP's.
    pub plus_tests: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Row {
    task_id: Value,
    language: Option<String>,
    prompt: String,
    entry_point: Option<String>,
    canonical_solution: Option<String>,
    habitual_solution: Option<String>,
    test: Option<String>,
    anchor: Option<String>,
    anchor_start: Option<usize>,
    strength: Option<Strength>,
    // HumanEval-X
    declaration: Option<String>,
    test_setup: Option<String>,
    // MBPP
    code: Option<String>,
    test_imports: Vec<String>,
    test_list: Vec<String>,
}

/// Reads `.jsonl` and `.jsonl.gz` files as one set.
pub fn load(paths: &[PathBuf]) -> Result<Vec<Task>> {
    let mut tasks = Vec::new();
    let mut ids = HashSet::new();
    for path in paths {
        let text = read(path).with_context(|| format!("cannot read {}", path.display()))?;
        for (index, line) in text::normalize(&text).0.lines().enumerate() {
            if line.trim().is_empty() {
                continue;
            }
            let place = || format!("{}, line {}", path.display(), index + 1);
            let task = Task::parse(line).with_context(place)?;
            ensure!(
                ids.insert(task.id.clone()),
                "{}: {} appears twice",
                place(),
                task.id
            );
            tasks.push(task);
        }
    }
    Ok(tasks)
}

fn read(path: &Path) -> io::Result<String> {
    let file = File::open(path)?;
    let reader: Box<dyn Read> = if path.extension().is_some_and(|end| end == "gz") {
        Box::new(MultiGzDecoder::new(file))
    } else {
        Box::new(file)
    };
    io::read_to_string(reader)
}

/// Shuffles, so that an unfinished run is a fair sample too, and keeps the first `count`.
/// A larger sample with the same seed starts with the smaller one.
pub fn sample(tasks: &mut Vec<Task>, count: Option<usize>, seed: u64) {
    tasks.sort_by_cached_key(|task| hash(&format!("{seed} {}", task.id)));
    tasks.truncate(count.unwrap_or(usize::MAX));
}

/// The same on every machine and in every version, unlike a library's shuffle.
pub fn hash(text: &str) -> u64 {
    let bytes = Sha256::digest(text);
    bytes[..8]
        .iter()
        .fold(0, |sum, &byte| sum << 8 | u64::from(byte))
}

impl Task {
    fn parse(line: &str) -> Result<Self> {
        let row: Row = serde_json::from_str(line)?;
        let id = match &row.task_id {
            Value::String(id) => id.clone(),
            Value::Number(id) => id.to_string(),
            _ => bail!("a task needs a `task_id`"),
        };
        ensure!(!row.prompt.is_empty(), "a task needs a `prompt`");
        if row.test_list.is_empty() {
            Self::human_eval(id, row)
        } else {
            Self::mbpp(id, row)
        }
    }

    fn human_eval(id: String, row: Row) -> Result<Self> {
        let dialect = match &row.language {
            Some(name) => Dialect::named(name).with_context(|| {
                format!("`{name}` is not python, javascript, java, cpp, go or rust")
            })?,
            None => id
                .split('/')
                .next()
                .and_then(Dialect::named)
                .unwrap_or(Dialect::Python),
        };
        let mut prompt = text::normalize(&row.prompt).0;
        if let (Dialect::Rust, Some(declaration)) = (dialect, &row.declaration) {
            // The set has the comment apart from the code. It belongs on the function.
            let declaration = declaration.trim_end();
            let (imports, signature) = declaration.rsplit_once("\n\n").unwrap_or(("", declaration));
            prompt = format!("{}\n\n{}\n{signature}\n", imports.trim(), prompt.trim());
        }
        let mut tests = row.test.clone().context("a task needs a `test`")?;
        if let Some(setup) = &row.test_setup {
            tests = format!("{setup}\n{tests}");
        }
        let defines_check = |line: &str| line.starts_with("def check(");
        if dialect == Dialect::Python
            && tests.lines().any(defines_check)
            && !tests.lines().any(|line| line.starts_with("check("))
        {
            let entry = row
                .entry_point
                .as_ref()
                .context("`check` needs an `entry_point`")?;
            tests = format!("{tests}\ncheck({entry})\n");
        }
        let whole = |body: &Option<String>| body.as_ref().map(|body| format!("{prompt}{body}"));
        Ok(Self {
            id,
            dialect,
            mark: mark(&row, &prompt)?,
            strength: row.strength,
            reference: whole(&row.canonical_solution),
            habitual: whole(&row.habitual_solution),
            tests,
            plus_tests: None,
            prompt,
        })
    }

    /// MBPP has a sentence and no code. Its prompt is made from the reference's signature, that
    /// sentence and the first assertion.
    fn mbpp(id: String, row: Row) -> Result<Self> {
        static DEF: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"(?m)^def\s+(\w+)\s*\(.*:").unwrap());
        let code = text::normalize(&row.code.context("an MBPP task needs its `code`")?).0;
        let example = row.test_list[0].trim();
        let mut words = example.split(|c| !is_word(c));
        let signature = words
            .find_map(|word| DEF.captures_iter(&code).find(|def| &def[1] == word))
            .context("the first test calls no function of `code`")?;
        let imports: String = row
            .test_imports
            .iter()
            .map(|line| format!("{line}\n\n"))
            .collect();
        let docstring = format!("{}\n    {example}", row.prompt.trim());
        let docstring = docstring
            .replace('\\', r"\\")
            .replace(r#"""""#, r#"\"\"\""#);
        Ok(Self {
            id: format!("Mbpp/{}", id.trim_start_matches("Mbpp/")),
            dialect: Dialect::Python,
            prompt: format!(
                "{imports}{}\n    \"\"\"{docstring}\n    \"\"\"\n",
                &signature[0]
            ),
            mark: None,
            strength: None,
            reference: Some(format!("{imports}{code}")),
            habitual: None,
            tests: row.test_list.join("\n"),
            plus_tests: row.test,
        })
    }

    /// The file as an editor would hold it: the braces are closed, and the cursor is between them.
    pub fn request(&self) -> Request {
        let language = Language::named(self.dialect.id());
        let text = format!("{}{}", self.prompt, self.closers());
        let mut request = Request::new(text, self.prompt.len(), language);
        let marked = |range| Anchor {
            range,
            strength: None,
        };
        request.anchors.extend(self.mark.clone().map(marked));
        request
    }

    /// That file with `body` at the cursor.
    pub fn with_body(&self, body: &str) -> String {
        format!("{}{body}{}\n", self.prompt, self.closers())
    }

    /// Changes with anything that a stored result depends on.
    pub fn digest(&self) -> String {
        let Self {
            prompt,
            mark,
            strength,
            tests,
            ..
        } = self;
        let parts = serde_json::json!([prompt, mark, strength, tests]);
        format!("{:016x}", hash(&parts.to_string()))
    }

    /// A line for each brace that the prompt leaves open.
    fn closers(&self) -> String {
        static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"//.*|/\*(?s:.*?)\*/|"(\\.|[^"\\\n])*"|'(\\.|[^'\\\n])'|[{}]"#).unwrap()
        });
        if self.dialect == Dialect::Python {
            return String::new();
        }
        let mut open = Vec::new();
        for token in TOKEN.find_iter(&self.prompt) {
            if token.as_str() == "{" {
                let line = self.prompt[..token.start()]
                    .rsplit('\n')
                    .next()
                    .unwrap_or_default();
                open.push(&line[..line.len() - line.trim_start().len()]);
            } else if token.as_str() == "}" {
                open.pop();
            }
        }
        let closers: String = open
            .iter()
            .rev()
            .map(|indent| format!("\n{indent}}}"))
            .collect();
        closers + "\n"
    }
}

/// `anchor_start` counts characters, as the scripts that write such files do.
fn mark(row: &Row, prompt: &str) -> Result<Option<Range<usize>>> {
    let Some(anchor) = row.anchor.as_deref().filter(|anchor| !anchor.is_empty()) else {
        return Ok(None);
    };
    let start = match row.anchor_start {
        Some(count) => {
            let before: String = row.prompt.chars().take(count).collect();
            Some(text::normalize(&before).0.len())
        }
        None => prompt.find(anchor),
    };
    let range = start.map(|start| start..start + anchor.len());
    let range = range.filter(|range| prompt.get(range.clone()) == Some(anchor));
    let missing = || format!("the prompt does not have `{anchor}` at `anchor_start`");
    range.with_context(missing).map(Some)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn parse(row: &Value) -> Result<Task> {
        Task::parse(&row.to_string())
    }

    #[test]
    fn a_mark_is_found_by_characters_in_any_line_ending() {
        let mut row = json!({
            "task_id": 1, "prompt": "# größe\r\n# odd odd\r\n", "test": "",
            "anchor": "odd", "anchor_start": 15,
        });
        assert_eq!(parse(&row).unwrap().request().anchors[0].range, 16..19);
        row["anchor_start"] = json!(14);
        assert!(
            parse(&row)
                .unwrap_err()
                .to_string()
                .contains("anchor_start")
        );
    }

    #[test]
    fn open_braces_are_closed_after_the_cursor() {
        let prompt = "class S {\n  int a() { return '{'; }\n  /* { */\n  int b() {\n";
        let task = parse(&json!({ "task_id": "Java/1", "prompt": prompt, "test": "" })).unwrap();
        let request = task.request();
        assert_eq!(&request.text[request.cursor..], "\n  }\n}\n");
    }

    #[test]
    fn a_rust_comment_goes_on_its_function() {
        let row = json!({
            "task_id": "Rust/1", "prompt": "\n/* Does it. */\n", "test": "",
            "declaration": "\nuse a;\n\nfn f() {\n\n",
        });
        assert_eq!(
            parse(&row).unwrap().prompt,
            "use a;\n\n/* Does it. */\nfn f() {\n"
        );
    }

    #[test]
    fn an_mbpp_prompt_shows_only_the_first_test() {
        let row = json!({
            "task_id": 7, "prompt": "Write it.", "test": "plus",
            "code": "def g(x):\r\n  return x\r\ndef f(a, b):\r\n  return g(a)",
            "test_list": ["assert set(f(1, 2)) == 1", "assert f(2, 3) == 2"],
        });
        let expected =
            "def f(a, b):\n    \"\"\"Write it.\n    assert set(f(1, 2)) == 1\n    \"\"\"\n";
        assert_eq!(parse(&row).unwrap().prompt, expected);
    }

    #[test]
    fn samples_are_seeded_and_nested() {
        let ids = |count, seed| {
            let task = |id| parse(&json!({ "task_id": id, "prompt": "#", "test": "" })).unwrap();
            let mut tasks = (0..50).map(task).collect();
            sample(&mut tasks, Some(count), seed);
            tasks.into_iter().map(|task| task.id).collect::<Vec<_>>()
        };
        assert_eq!(ids(5, 0), ids(10, 0)[..5]);
        assert_ne!(ids(5, 0), ids(5, 1));
    }
}
