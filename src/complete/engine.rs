//! A loaded model, with its caches.

use std::{collections::HashMap, ops::Range, path::Path, rc::Rc, sync::Arc};

use anyhow::Result;

use super::{Completion, Request, Stats, Variant, memory::Memory, scene::Scene};
use crate::{
    cancel::Cancel,
    decode::{Decoder, Job, Lane, Lanes, Recipe},
    llama::{self, Model, Token, Vocab},
    prompt::Format,
    settings::Settings,
};

#[derive(Clone, Debug, Default)]
pub struct Info {
    pub device: String,
    pub kernel: String,
    pub format: String,
    /// Something the user should know, such as that the GPU is not in use.
    pub notice: Option<String>,
}

/// Lives on one thread.
pub struct Engine {
    pub(super) vocab: Arc<Vocab>,
    pub(super) decoder: Decoder,
    /// The most tokens in a prompt.
    pub(super) budget: usize,
    memory: Memory,
    loaded_with: Settings,
    info: Info,
}

impl Engine {
    pub fn load(path: &Path, settings: &Settings, progress: &mut dyn FnMut(f32)) -> Result<Self> {
        Self::open(&Model::load(path, settings, progress)?, settings)
    }

    /// Another engine on weights that are already loaded.
    pub fn open(model: &Arc<Model>, settings: &Settings) -> Result<Self> {
        let lanes = llama::open_lanes(model, settings)?;
        let mut engine = Self::with_lanes(model.vocab().clone(), lanes, settings);
        // The output too must fall within the positions that the model knows.
        engine.budget = engine.budget.min((model.trained_context() * 3 / 4).max(64));
        engine.info = Info {
            device: model.device.clone(),
            kernel: llama::kernel_name(settings)?,
            format: Format::of(model.vocab()).to_string(),
            notice: model.notice.clone(),
        };
        Ok(engine)
    }

    pub(super) fn with_lanes(
        vocab: Arc<Vocab>,
        lanes: Box<dyn Lanes>,
        settings: &Settings,
    ) -> Self {
        Self {
            vocab,
            decoder: Decoder::new(lanes),
            budget: settings.context_tokens,
            memory: Memory::default(),
            loaded_with: settings.clone(),
            info: Info::default(),
        }
    }

    /// Whether it can serve these settings without being loaded again, the choice of model aside.
    pub fn suits(&self, settings: &Settings) -> bool {
        let fixed = |s: &Settings| (s.threads, s.gpu, s.lanes, s.kernel, s.context_tokens);
        fixed(settings) == fixed(&self.loaded_with)
    }

    pub fn vocab(&self) -> &Vocab {
        &self.vocab
    }

    pub fn info(&self) -> Info {
        self.info.clone()
    }

    /// Forgets every earlier request, so that the next one starts cold.
    pub fn clear(&mut self) {
        self.decoder.clear();
        self.memory = Memory::default();
    }

    /// `on_text` gets the whole text so far, each time it changes.
    pub fn complete(
        &mut self,
        request: &Request,
        settings: &Settings,
        cancel: &Cancel,
        on_text: &mut dyn FnMut(&str),
    ) -> Result<Completion> {
        if let Some(completion) = self.memory.recall(request, settings) {
            on_text(&completion.text);
            return Ok(completion);
        }
        let variant = [Variant::of(settings)];
        let completion = self
            .decode(request, settings, &variant, cancel, on_text)?
            .remove(0);
        self.memory.keep(request, settings, &completion);
        Ok(completion)
    }

    /// A completion for each variant, decoded together. Their stats are those of the whole call.
    pub fn variants(
        &mut self,
        request: &Request,
        settings: &Settings,
        variants: &[Variant],
        cancel: &Cancel,
    ) -> Result<Vec<Completion>> {
        self.decode(request, settings, variants, cancel, &mut |_| {})
    }

    /// Evaluates the text before the cursor ahead of a request.
    pub fn warm(&mut self, request: &Request, cancel: &Cancel) -> Result<()> {
        let scene = Scene::new(request)?;
        let tokens = &scene.prompt(&self.vocab, self.budget).up_to_cursor(&[]);
        self.decoder
            .lanes
            .eval(&[Lane { tokens, outputs: 0 }], cancel)?;
        Ok(())
    }

    fn decode(
        &mut self,
        request: &Request,
        settings: &Settings,
        variants: &[Variant],
        cancel: &Cancel,
        on_text: &mut dyn FnMut(&str),
    ) -> Result<Vec<Completion>> {
        let scene = Scene::new(request)?;
        let prompt = scene.prompt(&self.vocab, self.budget);
        let mut known = HashMap::new();
        let mut tokens = |masks: Vec<Range<usize>>| -> Rc<[Token]> {
            let entry = known.entry(masks);
            Rc::clone(entry.or_insert_with_key(|masks| prompt.tokens(masks).into()))
        };
        let full = tokens(Vec::new());
        let mut recipes = Vec::new();
        for variant in variants {
            let masks = scene.masks(variant)?.into_iter();
            recipes.push(Recipe {
                full: full.clone(),
                masked: masks
                    .map(|(strength, masks)| (strength, tokens(masks)))
                    .collect(),
                blend: variant.blend,
                temperature: variant.temperature,
                seed: variant.seed,
            });
        }

        let ending = scene.ending(&self.vocab);
        let job = Job {
            vocab: &self.vocab,
            healed: &prompt.healed,
            ending: &ending,
            max_tokens: settings.max_tokens,
            top_p: settings.top_p,
            speculate: settings.speculate,
        };
        let on_text = &mut |text: &str| on_text(&scene.shown(text));
        let run = self.decoder.run(&job, &recipes, cancel, on_text)?;
        let stats = Stats {
            prompt_tokens: full.len(),
            computed_tokens: run.computed_tokens,
            generated_tokens: run.outputs.iter().map(|output| output.tokens).sum(),
            prefill_ms: run.prefill.as_secs_f64() * 1000.0,
            decode_ms: run.decode.as_secs_f64() * 1000.0,
        };
        Ok(run
            .outputs
            .into_iter()
            .map(|output| scene.completion(output, stats))
            .collect())
    }
}
