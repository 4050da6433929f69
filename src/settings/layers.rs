//! Stacks the places that settings come from. A bad entry is reported and the rest still apply.

use std::{collections::BTreeMap, env, fmt, fs, io, path::PathBuf};

use anyhow::{Result, bail};
use etcetera::BaseStrategy;
use serde_json::{Value, json};

use super::{Settings, validate};

/// The section of an editor's configuration that is ours.
pub const SECTION: &str = "anchorLs";
/// It names programs to run, and an editor's settings may come from a cloned repository.
pub(super) const USER_ONLY: &str = "checkCommands";

/// Where a value came from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    Default,
    File(PathBuf),
    Environment(&'static str),
    Editor,
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Default => f.write_str("default"),
            Self::File(path) => path.display().fmt(f),
            Self::Environment(name) => f.write_str(name),
            Self::Editor => f.write_str("the editor's settings"),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Resolved {
    pub settings: Settings,
    /// By key, the layer that set the value.
    pub sources: BTreeMap<String, Source>,
    /// A sentence for the user about each entry that was left out.
    pub problems: Vec<String>,
}

type Layer = (Source, Result<Value>);

/// `ANCHOR_LS_CONFIG`, else `anchor-ls/config.toml` in the user's configuration folder.
pub fn config_path() -> Option<PathBuf> {
    match env::var_os("ANCHOR_LS_CONFIG").filter(|path| !path.is_empty()) {
        Some(path) => Some(path.into()),
        None => {
            let folder = etcetera::choose_base_strategy().ok()?.config_dir();
            Some(folder.join("anchor-ls").join("config.toml"))
        }
    }
}

/// The defaults, under the config file, under the environment.
pub fn user() -> Resolved {
    with_editor(&[])
}

/// The user's settings under the editor's objects, of which the last wins.
pub fn with_editor(objects: &[Value]) -> Resolved {
    let variable = |name: &'static str, layer: fn(String) -> Result<Value>| {
        let value = env::var(name).ok().filter(|value| !value.is_empty())?;
        Some((Source::Environment(name), layer(value)))
    };
    let user = [
        config_path().map(file),
        variable("ANCHOR_LS_MODEL", |model| Ok(json!({ "model": model }))),
        variable("ANCHOR_LS_THREADS", |threads| {
            Ok(json!({ "threads": threads.parse::<usize>()? }))
        }),
    ];
    let editor = objects.iter().map(|it| (Source::Editor, Ok(it.clone())));
    resolve(user.into_iter().flatten().chain(editor))
}

fn file(path: PathBuf) -> Layer {
    let object = match fs::read_to_string(&path) {
        Ok(text) => toml::from_str(&crate::text::normalize(&text).0).map_err(Into::into),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Value::Null),
        Err(error) => Err(error.into()),
    };
    (Source::File(path), object)
}

fn resolve(layers: impl IntoIterator<Item = Layer>) -> Resolved {
    let mut values = json!({});
    let mut problems = Vec::new();
    let keys = validate::SCHEMAS.keys();
    let mut sources: BTreeMap<_, _> = keys.map(|key| (key.clone(), Source::Default)).collect();
    for (source, object) in layers {
        let entries = object.and_then(entries).unwrap_or_else(|error| {
            problems.push(format!("Ignored {source}: {error:#}"));
            Vec::new()
        });
        for (key, value) in entries {
            match admit(&source, &key, &value) {
                Ok(()) => {
                    values[&key] = value;
                    sources.insert(key, source.clone());
                }
                Err(error) => problems.push(format!("Ignored `{key}` in {source}: {error:#}.")),
            }
        }
    }
    Resolved {
        settings: serde_json::from_value(values).expect("each value was checked"),
        sources,
        problems,
    }
}

/// The entries that are set: null means unset.
fn entries(object: Value) -> Result<Vec<(String, Value)>> {
    match object {
        Value::Object(map) => Ok(map.into_iter().filter(|(_, it)| !it.is_null()).collect()),
        Value::Null => Ok(Vec::new()),
        // Lua's empty table.
        Value::Array(items) if items.is_empty() => Ok(Vec::new()),
        _ => bail!("expected an object of settings"),
    }
}

fn admit(source: &Source, key: &str, value: &Value) -> Result<()> {
    if key == USER_ONLY && *source == Source::Editor {
        bail!("it is read only from your own config.toml");
    }
    validate::check(key, value)
}

#[cfg(test)]
mod tests {
    use expect_test::expect;

    use super::*;

    fn config(text: &str) -> Layer {
        let saved = tempfile::NamedTempFile::new().unwrap();
        fs::write(&saved, text).unwrap();
        let (_, object) = file(saved.path().into());
        (Source::File("config.toml".into()), object)
    }

    #[test]
    fn later_layers_win_and_null_is_unset() {
        let resolved = resolve([
            config("\u{feff}maxTokens = 10\r\nseed = 3\r\n[checkCommands]\r\ngo = ['go']\r\n"),
            (Source::Editor, Ok(json!({"maxTokens": 20, "seed": null}))),
            (Source::Editor, Ok(json!([]))),
        ]);
        assert_eq!(resolved.problems, [""; 0]);
        assert_eq!(resolved.settings.max_tokens, 20);
        assert_eq!(resolved.settings.seed, 3);
        assert_eq!(resolved.settings.check_commands["go"], ["go"]);
        let source = |key: &str| resolved.sources[key].to_string();
        assert_eq!(source("maxTokens"), "the editor's settings");
        assert_eq!(source("seed"), "config.toml");
        assert_eq!(source("topP"), "default");
    }

    #[test]
    fn a_bad_entry_is_named_and_the_rest_apply() {
        let editor = json!({
            "colour": 1, "max_tokens": 9, "maxTokens": "many", "strength": 11, "lanes": "both",
            "disabledPaths": ["a["], "checkCommands": {"c": ["cc"]}, "seed": 7,
        });
        let resolved = resolve([config("maxTokens = 10"), (Source::Editor, Ok(editor))]);
        let expected = Settings {
            max_tokens: 10,
            seed: 7,
            ..Settings::default()
        };
        assert_eq!(resolved.settings, expected);
        expect![[r#"
            Ignored `colour` in the editor's settings: there is no such setting.
            Ignored `max_tokens` in the editor's settings: it is spelt `maxTokens`.
            Ignored `maxTokens` in the editor's settings: expected a number from 1 to 4096, not "many".
            Ignored `strength` in the editor's settings: expected a number from -10 to 10, not 11.
            Ignored `lanes` in the editor's settings: unknown variant `both`, expected `shared` or `separate`.
            Ignored `disabledPaths` in the editor's settings: error parsing glob '**/a[': unclosed character class; missing ']'.
            Ignored `checkCommands` in the editor's settings: it is read only from your own config.toml."#]]
        .assert_eq(&resolved.problems.join("\n"));
    }

    #[test]
    fn a_broken_file_is_named_and_a_missing_one_is_fine() {
        let resolved = resolve([config("seed = "), file("no/such/config.toml".into())]);
        assert_eq!(resolved.problems.len(), 1);
        assert!(resolved.problems[0].starts_with("Ignored config.toml: "));
    }
}
