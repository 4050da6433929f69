//! Settings from the editor and the config file, applied while running.

use std::{fs, sync::Arc, time::SystemTime};

use anyhow::Result;
use serde_json::Value;
use tower_lsp_server::gen_lsp_types::{
    ConfigurationItem, DidChangeConfigurationParams, MessageType,
};

use super::highlights;
use crate::{
    lsp::Server,
    settings::{self, SECTION},
};

#[derive(Default)]
pub struct Layers {
    options: Value,
    configuration: Value,
    file_modified: Option<SystemTime>,
    problems: Vec<String>,
}

impl Layers {
    pub fn set_options(&mut self, options: Value) {
        self.options = options.get(SECTION).cloned().unwrap_or(options);
    }

    fn set_configuration(&mut self, section: Value) {
        // Editors send the same settings both ways, so what the user unsets must leave both.
        if let Some(options) = self.options.as_object_mut() {
            options.retain(|key, _| section.get(key).is_none_or(|it| !it.is_null()));
        }
        self.configuration = section;
    }
}

pub async fn initialized(server: &Server) -> Result<()> {
    apply(server)?;
    // The model waits for the editor's answer, which may name another one.
    pull(server).await?;
    server.worker.load(server.workspace().settings.clone());
    Ok(())
}

pub async fn did_change(server: &Server, params: DidChangeConfigurationParams) -> Result<()> {
    let before = server.workspace().settings.clone();
    match params.settings.get(SECTION) {
        Some(section) => server.workspace().layers.set_configuration(section.clone()),
        None => pull(server).await?,
    }
    apply(server)?;
    let settings = server.workspace().settings.clone();
    if settings != before {
        server.worker.load(settings);
    }
    Ok(())
}

async fn pull(server: &Server) -> Result<()> {
    if !server.editor.abilities().configuration {
        return Ok(());
    }
    let item = ConfigurationItem {
        scope_uri: None,
        section: Some(SECTION.into()),
    };
    let answer = server.editor.client.configuration(vec![item]).await;
    // Helix answers with an error when it has no configuration for us.
    let section = answer.unwrap_or_default().pop().unwrap_or_default();
    server.workspace().layers.set_configuration(section);
    apply(server)
}

fn file_modified() -> Option<SystemTime> {
    fs::metadata(settings::config_path()?).ok()?.modified().ok()
}

/// Picks up an edited config file, at the price of one `stat`.
pub fn refresh(server: &Server) -> Result<()> {
    if server.workspace().layers.file_modified != file_modified() {
        apply(server)?;
    }
    Ok(())
}

fn apply(server: &Server) -> Result<()> {
    let workspace = &mut *server.workspace();
    let layers = &mut workspace.layers;
    layers.file_modified = file_modified();
    let resolved = settings::with_editor(&[layers.options.clone(), layers.configuration.clone()]);
    let is_changed = resolved.settings != *workspace.settings;
    if is_changed || resolved.problems != layers.problems {
        server.editor.forget_shown();
    }
    for problem in resolved
        .problems
        .iter()
        .filter(|it| !layers.problems.contains(it))
    {
        server
            .editor
            .show_once(MessageType::Warning, problem.clone());
    }
    layers.problems = resolved.problems;
    if is_changed {
        workspace.disabled_paths = resolved.settings.disabled_globs()?;
        workspace.settings = Arc::new(resolved.settings);
        for (uri, open) in &mut workspace.open {
            highlights::publish(&server.editor, uri, open, workspace.settings.strength);
        }
    }
    Ok(())
}
