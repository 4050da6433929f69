//! Lanes as a context each: the method as first specified, for caches that cannot be forked.

use std::{rc::Rc, sync::Arc};

use anyhow::Result;

use super::{
    Model,
    context::{Context, Row, common_prefix},
    pool::Pool,
};
use crate::{
    anchor::MAX_STRENGTHS,
    cancel::Cancel,
    decode::{Lane, Lanes},
    settings::Settings,
};

/// Cells beside the prompt's, for output.
const SPARE_CELLS: usize = 1024;

pub struct Separate {
    model: Arc<Model>,
    pool: Rc<Pool>,
    cells: usize,
    /// Opened as lanes need them.
    contexts: Vec<Context>,
    computed: usize,
}

impl Separate {
    pub fn new(model: &Arc<Model>, pool: Rc<Pool>, settings: &Settings) -> Result<Self> {
        let cells = settings.context_tokens + SPARE_CELLS;
        Ok(Self {
            contexts: vec![Context::new(model, &pool, cells, 1)?],
            model: model.clone(),
            pool,
            cells,
            computed: 0,
        })
    }
}

impl Lanes for Separate {
    fn eval(&mut self, lanes: &[Lane], cancel: &Cancel) -> Result<Vec<Vec<&[f32]>>> {
        while self.contexts.len() < lanes.len() {
            let context = Context::new(&self.model, &self.pool, self.cells, 1)?;
            self.contexts.push(context);
        }
        for (context, lane) in self.contexts.iter_mut().zip(lanes) {
            context.truncate(0, common_prefix(context.tokens(0), lane.split().0));
            let cached = context.tokens(0).len();
            let rows: Vec<Row> = Row::all(0, &lane.tokens[cached..]).collect();
            context.append(&rows, lane.outputs, cancel)?;
            self.computed += rows.len();
        }
        Ok((self.contexts.iter().zip(lanes))
            .map(|(context, lane)| (0..lane.outputs).map(|row| context.logits(row)).collect())
            .collect())
    }

    fn width(&self) -> usize {
        1 + MAX_STRENGTHS
    }

    fn rewinds(&self) -> bool {
        self.model.forks()
    }

    fn computed(&self) -> usize {
        self.computed
    }

    fn clear(&mut self) {
        self.contexts
            .iter_mut()
            .for_each(|context| context.truncate(0, 0));
    }
}
