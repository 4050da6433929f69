//! Settings, the choice of model, and which files the model sees.

use std::fs;

use serde_json::{Value, json};

use super::{
    client::{Client, URI, helix, plugin},
    models::tiny,
};
use crate::{
    hub::{Home, Hub},
    support,
};

const INTENT: &str = "from shop import *\n# Sum the daily sales.\n";

#[test]
fn a_bad_setting_is_named_and_the_rest_apply() {
    let mut client = Client::start(helix(), json!({ "anchorLs": tiny() }));
    client.open(URI, INTENT);
    client.configure(json!({ "colour": 1, "topP": "high", "checkCommands": { "python": ["true"] }, "strength": 2 }));
    for key in ["`colour`", "`topP`", "`checkCommands`"] {
        client.shown(key);
    }
    assert!(client.suggest(URI).is_some());
    client.pick("daily", "Anchor").unwrap();
    client.expect("textDocument/publishDiagnostics", |it| {
        it["diagnostics"][0]["message"] == "anchor ×2"
    });
}

#[test]
fn a_bad_model_is_named_and_a_good_one_loads_without_a_restart() {
    let folder = tempfile::tempdir().unwrap();
    let whole = fs::read(tiny()["model"].as_str().unwrap()).unwrap();
    fs::write(folder.path().join("cut.gguf"), &whole[..whole.len() / 2]).unwrap();
    fs::write(folder.path().join("page.gguf"), "<html>").unwrap();
    let mut client = Client::start(helix(), tiny());
    client.open(URI, INTENT);
    let before = client.suggest(URI).unwrap();
    for name in ["missing.gguf", "cut.gguf", "page.gguf"] {
        client.configure(json!({ "model": folder.path().join(name) }));
        assert!(client.shown(name).contains("`model` setting"));
        assert_eq!(client.suggest(URI), None);
        assert_eq!(
            client.drain("window/showMessage"),
            [""; 0],
            "it is said once"
        );
    }
    client.configure(json!({}));
    assert_eq!(client.suggest(URI).unwrap(), before);
}

#[test]
fn an_edited_config_file_applies_and_null_unsets_an_option() {
    let config = tempfile::NamedTempFile::new().unwrap();
    let mut options = tiny();
    options["disabledLanguages"] = json!(["python"]);
    let mut client = Client::spawn(support::command().env("ANCHOR_LS_CONFIG", config.path()))
        .initialize(plugin(), options);
    client.open(URI, INTENT);
    assert_eq!(client.suggest(URI), None);
    assert_eq!(client.actions(URI, "daily"), [""; 0]);
    client.configure(json!({ "disabledLanguages": null }));
    assert!(client.suggest(URI).is_some());
    fs::write(&config, "disabledPaths = ['folder']").unwrap();
    assert_eq!(client.suggest(URI), None);
}

#[test]
fn with_no_model_one_is_offered_and_fetched_only_when_asked() {
    let weights = fs::read(tiny()["model"].as_str().unwrap()).unwrap();
    let hub = Hub::new([("coder-q8_0.gguf".to_owned(), weights)].into());
    let home = Home::at(&hub);
    let mut client = Client::spawn(&mut home.program()).initialize(helix(), Value::Null);
    client.shown("anchor-ls model pull qwen2.5-coder");
    client.open(URI, INTENT);
    assert_eq!(client.suggest(URI), None);
    let models = client.call("anchorLs/models", json!({})).unwrap();
    let count = |key: &str| {
        models
            .as_array()
            .unwrap()
            .iter()
            .filter(|it| it[key] == true)
            .count()
    };
    assert_eq!(["installed", "active", "recommended"].map(count), [0, 0, 1]);
    let offer = client
        .actions(URI, "daily")
        .into_iter()
        .find(|it| it["kind"] == "refactor.anchor.download");
    assert!(
        offer.unwrap()["title"]
            .as_str()
            .unwrap()
            .contains("qwen2.5-coder")
    );

    client.configure(json!({ "model": "acme/coder", "maxTokens": 8 }));
    client.shown("anchor-ls model pull acme/coder");
    assert!(hub.state().seen.is_empty());
    hub.state().statuses.push_back(404);
    let error = client.pick("daily", "Download").unwrap_err();
    assert!(error.starts_with("Cannot download acme/coder"), "{error}");
    assert_eq!(client.suggest(URI), None);

    client.pick("daily", "Download").unwrap();
    assert!(client.suggest(URI).is_some());
}

#[test]
fn with_no_model_set_the_best_installed_is_used() {
    support::model();
    let mut client = Client::start(plugin(), Value::Null);
    let loaded = client.status("ready")["model"].take();
    let models = client.call("anchorLs/models", json!({})).unwrap();
    let best = models
        .as_array()
        .unwrap()
        .iter()
        .find(|it| it["installed"] == true)
        .unwrap();
    assert_eq!((&best["name"], &best["active"]), (&loaded, &json!(true)));
}

#[test]
fn an_idle_model_is_freed_and_comes_back() {
    let mut settings = tiny();
    settings["idleUnloadSeconds"] = 1.into();
    let mut client = Client::start(plugin(), settings);
    client.open(URI, INTENT);
    let before = client.suggest(URI).unwrap();
    client.inbox.clear();
    std::thread::sleep(std::time::Duration::from_secs(3));
    assert_eq!(client.suggest(URI).unwrap(), before);
    assert!(
        client
            .drain("anchorLs/status")
            .iter()
            .any(|it| it["state"] == "loading")
    );
}

/// A random model's text changes with anything in its prompt, so equal text means an equal prompt.
#[test]
fn private_files_stay_out_of_prompts_and_logs() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join(".gitignore"), "local.py\n").unwrap();
    let uri = |name: &str| {
        url::Url::from_file_path(folder.path().join(name))
            .unwrap()
            .to_string()
    };
    let canary = "def daily(canary_7f3a):\n    pass\n";
    let suggest_beside = |names: &[&str]| {
        let mut settings = tiny();
        settings["disabledPaths"] = json!(["vendor"]);
        settings["maxTokens"] = 64.into();
        let mut client = Client::start(plugin(), settings);
        for name in names {
            client.open(&uri(name), canary);
        }
        if names.contains(&".env") {
            assert_eq!(client.suggest(&uri(".env")), None);
        }
        client.open(URI, INTENT);
        let text = client.suggest(URI).unwrap();
        assert!(!client.log().contains("canary"));
        text
    };
    let alone = suggest_beside(&[]);
    assert_ne!(suggest_beside(&["shop.py"]), alone);
    assert_eq!(
        suggest_beside(&[".env", "secrets.py", "local.py", "vendor/shop.py"]),
        alone
    );
}
