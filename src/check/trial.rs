//! Looking for a candidate that passes, over several rounds of them.

use std::collections::HashSet;

use anyhow::{Error, Result, anyhow};

use super::{run, sources, unavailable};
use crate::{
    cancel::Cancel,
    complete::{Completion, Request},
    settings::Settings,
};

#[derive(Default)]
pub struct Trial {
    failed: HashSet<String>,
    first_failure: Option<String>,
}

impl Trial {
    /// Tries, in order, the candidates that have not failed yet. An error means that there is
    /// nothing to check them with, or no sandbox.
    pub fn first_passing(
        &mut self,
        request: &Request,
        mut candidates: Vec<Completion>,
        settings: &Settings,
        cancel: &Cancel,
    ) -> Result<Option<Completion>> {
        candidates.retain(|it| !self.failed.contains(it.text.trim_end()));
        let failures = run(
            request,
            &sources(request, &candidates),
            settings,
            true,
            cancel,
        )?
        .ok_or_else(|| unavailable(request.language))?;
        for (candidate, failure) in candidates.into_iter().zip(failures) {
            let Some(why) = failure else {
                return Ok(Some(candidate));
            };
            self.failed.insert(candidate.text.trim_end().to_owned());
            self.first_failure.get_or_insert(why);
        }
        Ok(None)
    }

    /// How many candidates have failed.
    pub fn failures(&self) -> usize {
        self.failed.len()
    }

    /// What to tell the user when no round had one that passes.
    pub fn give_up(self) -> Error {
        match (self.failures(), self.first_failure) {
            (_, None) => anyhow!("The model wrote no candidate to check."),
            (1, Some(why)) => anyhow!("The only candidate failed: {why}"),
            (count, Some(why)) => anyhow!("None of {count} candidates passed. In the first, {why}"),
        }
    }
}
