//! The results file: a header line, then a JSON line for each finished task.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::{Read, Write},
    path::Path,
};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Plan;
use crate::{anchor::Strength, settings::Blend};

/// The row that every other is compared with.
pub const PLAIN: &str = "plain";

/// Everything besides the tasks that decides the results. A run resumes only under the same.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Header {
    pub model: String,
    /// The settings that change the text.
    pub settings: Value,
    pub plan: Plan,
    pub cpu_seconds: u64,
    /// Scored on a "+" set's tests as well.
    pub plus: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Record {
    pub task_id: String,
    pub language: String,
    pub digest: String,
    pub generations: Vec<Generation>,
    /// The report's rows, in order.
    pub picks: Vec<Pick>,
    /// By what was decoded in the call.
    pub timings: BTreeMap<String, Timing>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub explanation: Option<Explained>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Generation {
    pub group: Group,
    pub strength: Strength,
    pub blend: Blend,
    /// `marked`, `prose`, or the anchored spans' text in brackets.
    pub focus: String,
    pub temperature: f64,
    pub seed: u64,
    pub text: String,
    pub tokens: usize,
    /// Ended by the token limit.
    pub cut: bool,
    /// The model's own score. Missing if it is not a finite number.
    pub score: Option<f64>,
    /// Its place among its group's distinct programs that parse; 0 is the best.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rank: Option<usize>,
    /// Whether it passes the examples in the prompt, if there are any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub passes_examples: Option<bool>,
    /// Whether it passes the hidden tests.
    pub passed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Group {
    Settings,
    Candidates,
    /// The second round of checking.
    Further,
    Control,
    Explain,
}

/// The generation that a row of the report stands on, for one task.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pick {
    pub row: String,
    pub generation: usize,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Timing {
    pub prefill_ms: f64,
    pub decode_ms: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Explained {
    /// The intent's words, in the order in which they are offered as anchors.
    pub words: Vec<Word>,
    /// Why there are none.
    pub error: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Word {
    pub text: String,
    pub influence: f64,
    pub ignored: bool,
    /// Part of the task's mark.
    pub deciding: bool,
}

impl Record {
    pub fn picked(&self, row: &str) -> Option<&Generation> {
        let pick = self.picks.iter().find(|pick| pick.row == row)?;
        self.generations.get(pick.generation)
    }
}

pub struct Results {
    pub header: Header,
    pub records: Vec<Record>,
    file: Option<File>,
}

impl Results {
    /// Reads the file of a run, finished or not.
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
        Self::parse(&bytes, path)
    }

    /// Starts a run, or resumes the one in `path`.
    pub fn open(path: Option<&Path>, header: Header) -> Result<Self> {
        let mut results = Self {
            header,
            records: Vec::new(),
            file: None,
        };
        let Some(path) = path else { return Ok(results) };
        let name = path.display();
        let file = File::options()
            .create(true)
            .read(true)
            .append(true)
            .open(path);
        let mut file = file.with_context(|| format!("cannot write {name}"))?;
        file.try_lock()
            .with_context(|| format!("another run is writing {name}"))?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        if bytes.is_empty() {
            append(&mut file, &results.header)?;
        } else {
            let earlier = Self::parse(&bytes, path)?;
            ensure!(
                earlier.header == results.header,
                "{name} holds a run with other options: repeat them, or name another file. \
                 They were {}",
                serde_json::to_string(&earlier.header)?
            );
            file.set_len(whole_lines(&bytes).len() as u64)?;
            results.records = earlier.records;
        }
        results.file = Some(file);
        Ok(results)
    }

    pub fn push(&mut self, record: Record) -> Result<()> {
        if let Some(file) = &mut self.file {
            append(file, &record)?;
        }
        self.records.push(record);
        Ok(())
    }

    pub fn get(&self, task_id: &str) -> Option<&Record> {
        self.records.iter().find(|record| record.task_id == task_id)
    }

    fn parse(bytes: &[u8], path: &Path) -> Result<Self> {
        let parse = || -> Result<Self> {
            let (header, records) = str::from_utf8(whole_lines(bytes))?
                .split_once('\n')
                .context("it has no header")?;
            let records = serde_json::Deserializer::from_str(records).into_iter();
            Ok(Self {
                header: serde_json::from_str(header)?,
                records: records.collect::<Result<_, _>>()?,
                file: None,
            })
        };
        parse().with_context(|| format!("{} is not a results file", path.display()))
    }
}

/// Leaves out the line that an interrupted run was writing.
fn whole_lines(bytes: &[u8]) -> &[u8] {
    let end = bytes.iter().rposition(|&byte| byte == b'\n');
    &bytes[..end.map_or(0, |end| end + 1)]
}

fn append(file: &mut File, value: &impl Serialize) -> Result<()> {
    let line = serde_json::to_string(value)? + "\n";
    file.write_all(line.as_bytes())
        .context("cannot write the results")
}

#[cfg(test)]
impl Generation {
    pub fn stub(passed: bool) -> Self {
        Self {
            group: Group::Settings,
            strength: Strength::DEFAULT,
            blend: Blend::Linear,
            focus: String::new(),
            temperature: 0.0,
            seed: 0,
            text: String::new(),
            tokens: 20,
            cut: false,
            score: None,
            rank: None,
            passes_examples: None,
            passed,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn header(model: &str) -> Header {
        let (model, settings, plan) = (model.into(), Value::Null, Plan::default());
        Header {
            model,
            settings,
            plan,
            cpu_seconds: 1,
            plus: false,
        }
    }

    fn record(id: &str) -> Record {
        Record {
            task_id: id.into(),
            ..Record::default()
        }
    }

    #[test]
    fn resumes_after_a_cut_line_and_only_with_the_same_options() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("run.jsonl");
        let line = |value: Value| value.to_string() + "\n";
        let text = line(serde_json::json!(header("a"))) + &line(serde_json::json!(record("1")));
        fs::write(&path, text + "{\"task_id\":\"2").unwrap();

        let mut results = Results::open(Some(&path), header("a")).unwrap();
        results.push(record("2")).unwrap();
        results.file.unwrap().unlock().unwrap();
        let records = Results::read(&path).unwrap().records;
        assert!(records.iter().map(|record| &record.task_id).eq(["1", "2"]));

        let error = Results::open(Some(&path), header("b")).err().unwrap();
        assert!(error.to_string().contains("other options"));
    }

    #[test]
    fn leaves_another_kind_of_file_alone() {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, "notes").unwrap();
        assert!(Results::open(Some(file.path()), header("a")).is_err());
        assert_eq!(fs::read_to_string(&file).unwrap(), "notes");
    }
}
