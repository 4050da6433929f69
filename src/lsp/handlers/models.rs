//! `anchorLs/models` and the download command.

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    lsp::{
        Server,
        fault::blocking,
        progress::Progress,
        protocol::{State, Status},
        tasks::Kind,
    },
    models::{self, Entry},
};

pub async fn list(server: &Server, _: Value) -> Result<Value> {
    let settings = server.workspace().settings.clone();
    blocking(move || {
        let (chosen, recommended) = (
            models::chosen(&settings.model),
            &*models::recommended().name,
        );
        let describe = |entry: &Entry| {
            let installed = matches!(models::installed(&entry.name), Ok(Some(_)));
            json!({
                "name": entry.name,
                "description": entry.description,
                "sizeBytes": entry.size_bytes,
                "installed": installed,
                "recommended": entry.name == recommended,
                "active": installed && entry.name == chosen,
            })
        };
        Ok(models::catalog().iter().map(describe).collect())
    })
    .await
}

#[derive(Deserialize)]
pub struct Download {
    model: Option<String>,
}

pub async fn download(server: &Server, Download { model }: Download) -> Result<()> {
    /// However the download ends, even by being dropped, the status goes back to the model's.
    struct Reload<'a>(&'a Server);

    impl Drop for Reload<'_> {
        fn drop(&mut self) {
            let server = self.0;
            server.editor.set_status(Status::default());
            server.worker.load(server.workspace().settings.clone());
        }
    }

    let _reload = Reload(server);
    let task = server.tasks.begin(Kind::Download, None);
    let (editor, cancel) = (server.editor.clone(), task.cancel.clone());
    task.wait(blocking(move || {
        let name = model.unwrap_or_else(|| models::recommended().name.clone());
        let progress = Progress::begin(&editor, format!("Downloading {name}"));
        let report = &mut |step: models::Progress| {
            if !cancel.is_cancelled() {
                editor.set_status(Status {
                    percentage: Some(progress.advance(step.fraction())),
                    message: Some(step.label),
                    ..Status::new(State::Downloading, &name)
                });
            }
        };
        models::pull(&name, report, &cancel).with_context(|| format!("Cannot download {name}"))?;
        Ok(())
    }))
    .await
}
