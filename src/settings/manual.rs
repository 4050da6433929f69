//! Generates the manual and the VS Code schema. `UPDATE_EXPECT=1 cargo test settings` rewrites them.

use expect_test::expect_file;
use serde_json::{Map, Value};

use super::{
    SECTION,
    layers::USER_ONLY,
    validate::{SCHEMAS, range},
};

const INTRODUCTION: &str = r#"# Settings

<!-- Generated from src/settings by `UPDATE_EXPECT=1 cargo test settings`. -->

Later sources override earlier ones, key by key:

1. The config file: `~/.config/anchor-ls/config.toml` (under `XDG_CONFIG_HOME` if set, under
   `%APPDATA%` on Windows), or the file that `ANCHOR_LS_CONFIG` names.
2. `ANCHOR_LS_MODEL` and `ANCHOR_LS_THREADS`.
3. The editor's `initializationOptions`, with or without an `anchorLs` section.
4. The editor's configuration, section `anchorLs`.

Changes apply without a restart. `null` leaves a setting unset. An unknown key or a bad value is
named in a message and skipped. `anchor-ls doctor` shows each value and its source.

```toml
model = "qwen2.5-coder-1.5b"
maxTokens = 400
disabledPaths = ["vendor", "*.generated.ts"]
```

| Setting | Default | Values | Meaning |
|---|---|---|---|
"#;

const PRIVACY: &str = "
## Which files the model sees

A prompt holds the current file and definitions from other open files.

| File | Gets completions | Enters other files' prompts |
|---|---|---|
| Matches `disabledLanguages` or `disabledPaths` | no | no |
| A store of secrets: `.env`, `*.pem`, `id_rsa`, `.npmrc`, anything in `.ssh` or `.aws`, and the like | no | no |
| Has `secret`, `credential` or `password` in its name, or holds a private key | yes | no |
| Ignored by git | yes | no |

Git's rules are read from the server's disk. A server on another machine cannot see them, so list
such files in `disabledPaths`. A glob there matches at any depth, and a folder's covers its files.
";

/// An enumeration's names and their descriptions.
fn variants(schema: &Value) -> Option<(Vec<Value>, Vec<Value>)> {
    let variants = schema["oneOf"].as_array()?.iter();
    let pairs = variants.map(|it| (it["const"].clone(), it["description"].clone()));
    Some(pairs.unzip())
}

fn prose(value: &Value) -> String {
    value.as_str().unwrap().replace('\n', " ")
}

#[test]
fn the_manual_is_current() {
    let mut page = INTRODUCTION.to_owned();
    for (key, schema) in SCHEMAS.iter() {
        let mut meaning = prose(&schema["description"]);
        let values = if let Some((names, descriptions)) = variants(schema) {
            for (name, description) in names.iter().zip(&descriptions) {
                meaning += &format!("<br>`{}`: {}", prose(name), prose(description));
            }
            "a name".to_owned()
        } else if let Some((min, max)) = range(schema) {
            format!("{min} to {max}")
        } else {
            prose(&schema["type"])
        };
        let default = &schema["default"];
        page += &format!("| `{key}` | `{default}` | {values} | {meaning} |\n");
    }
    expect_file!["../../docs/settings.md"].assert_eq(&(page + PRIVACY));
}

#[test]
fn the_vs_code_schema_is_current() {
    let mut properties = Map::new();
    for (key, schema) in SCHEMAS.iter().filter(|(key, _)| *key != USER_ONLY) {
        let mut property = schema.as_object().unwrap().clone();
        property.shift_remove("format");
        // VS Code draws a menu for `enum`, but not for `oneOf`.
        if let Some((names, descriptions)) = variants(schema) {
            property.shift_remove("oneOf");
            property.insert("type".into(), "string".into());
            property.insert("enum".into(), names.into());
            property.insert("enumDescriptions".into(), descriptions.into());
        }
        properties.insert(format!("{SECTION}.{key}"), property.into());
    }
    let text = format!("{:#}\n", Value::Object(properties));
    expect_file!["../../editors/vscode/settings.schema.json"].assert_eq(&text);
}
