//! Chooses, loads and frees the model, and tells the user how that went. Downloads nothing.

use std::{
    fs,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use anyhow::{Context, Error, Result, anyhow};
use tower_lsp_server::gen_lsp_types::MessageType;

use super::{
    editor::Editor,
    progress::Progress,
    protocol::{State, Status},
};
use crate::{cancel::Cancel, complete::Engine, models, settings::Settings};

/// There is no working model, and the user has been told why.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Unavailable {
    state: State,
    message: String,
}

/// What an attempt to load depends on. One that failed is not repeated.
#[derive(PartialEq)]
struct Attempt {
    name: String,
    modified: Option<SystemTime>,
    settings: Settings,
}

pub struct Loader {
    editor: Editor,
    stopping: Cancel,
    engine: Option<Engine>,
    /// The model that is loaded, or else the one that is wanted.
    name: String,
    settings: Settings,
    failed: Option<(Attempt, Unavailable)>,
}

impl Loader {
    pub fn new(editor: Editor, stopping: Cancel) -> Self {
        Self {
            editor,
            stopping,
            engine: None,
            name: String::new(),
            settings: Settings::default(),
            failed: None,
        }
    }

    pub fn status(&self, state: State) -> Status {
        Status::new(state, &self.name)
    }

    pub fn report(&self, state: State, error: &Error) {
        (self.editor).set_status(Status::failed(state, &self.name, error));
        if !self.editor.abilities().streaming {
            self.editor.show_error_once(error);
        }
    }

    /// How long the loaded model may sit idle.
    pub fn idle_limit(&self) -> Option<Duration> {
        let seconds = self.settings.idle_unload_seconds;
        (self.engine.is_some() && seconds > 0).then(|| Duration::from_secs(seconds))
    }

    pub fn unload(&mut self) {
        self.engine = None;
    }

    /// Looks afresh at what is installed, and reports the outcome.
    pub fn reload(&mut self, settings: &Settings) {
        self.failed = None;
        if models::chosen(&settings.model) != self.name {
            self.unload();
        }
        if self.engine(settings).is_ok() {
            self.editor.set_status(self.status(State::Ready));
        }
    }

    pub fn engine(&mut self, settings: &Settings) -> Result<&mut Engine> {
        let is_same_model = settings.model == self.settings.model;
        self.settings.clone_from(settings);
        // The old engine is freed before the new one takes its memory.
        let kept = (self.engine.take()).filter(|it| is_same_model && it.suits(settings));
        let engine = kept.map_or_else(|| self.attempt(), Ok)?;
        Ok(self.engine.insert(engine))
    }

    fn attempt(&mut self) -> Result<Engine, Unavailable> {
        self.name = models::chosen(&self.settings.model).to_owned();
        let file = models::installed(&self.name).ok().flatten();
        let attempt = Attempt {
            name: self.name.clone(),
            modified: file.and_then(|it| fs::metadata(it).ok()?.modified().ok()),
            settings: self.settings.clone(),
        };
        let failure = match self.failed.take() {
            Some((failed, failure)) if failed == attempt => failure,
            _ => match self.load() {
                Ok(engine) => return Ok(engine),
                Err(failure) => failure,
            },
        };
        self.report(failure.state, &anyhow!(failure.clone()));
        self.failed = Some((attempt, failure.clone()));
        Err(failure)
    }

    fn load(&self) -> Result<Engine, Unavailable> {
        models::ensure_local(&self.settings.model).map_err(|error| Unavailable {
            state: State::NoModel,
            message: error.to_string(),
        })?;
        let engine = self.load_local().map_err(|error| Unavailable {
            state: State::Error,
            message: format!("Cannot load the model; check the `model` setting: {error:#}"),
        })?;
        if let Some(notice) = engine.info().notice {
            self.editor.show_once(MessageType::Warning, notice);
        }
        self.editor.set_status(self.status(State::Ready));
        Ok(engine)
    }

    fn load_local(&self) -> Result<Engine> {
        let label = Path::new(&self.name).file_name().unwrap_or_default();
        let progress = Progress::begin(&self.editor, format!("Loading {}", label.display()));
        let advance = |fraction: f64| {
            self.editor.set_status(Status {
                percentage: Some(progress.advance(fraction)),
                ..self.status(State::Loading)
            });
        };
        advance(0.0);
        let importing = &mut |it: models::Progress| advance(it.fraction());
        let path: PathBuf = models::pull(&self.name, importing, &self.stopping)?;
        Engine::load(&path, &self.settings, &mut |it| advance(it.into()))
            .with_context(|| path.display().to_string())
    }
}
