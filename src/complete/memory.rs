//! The last few answers, so that asking again or typing what one says needs no model.

use std::collections::VecDeque;

use super::{Completion, Finish, Request, Stats};
use crate::settings::Settings;

const REMEMBERED: usize = 8;

#[derive(Default)]
pub struct Memory(VecDeque<(Request, Settings, Completion)>);

impl Memory {
    pub fn keep(&mut self, request: &Request, settings: &Settings, completion: &Completion) {
        let request = Request {
            neighbours: Vec::new(),
            ..request.clone()
        };
        self.0.truncate(REMEMBERED - 1);
        self.0
            .push_front((request, settings.clone(), completion.clone()));
    }

    pub fn recall(&self, request: &Request, settings: &Settings) -> Option<Completion> {
        let mut same_settings = self.0.iter().filter(|(_, old, _)| old == settings);
        same_settings.find_map(|(old, _, answer)| {
            let typed = typed_since(old, request)?;
            let rest = answer.text.strip_prefix(typed)?;
            // Once all of it is typed there is more to write, unless its scope had ended.
            if !typed.is_empty() && rest.is_empty() && answer.finish == Finish::Limit {
                return None;
            }
            Some(Completion {
                range: answer.range.start + typed.len()..answer.range.end + typed.len(),
                text: rest.to_owned(),
                stats: Stats {
                    prompt_tokens: answer.stats.prompt_tokens,
                    ..Stats::default()
                },
                ..*answer
            })
        })
    }
}

/// What was typed at the old cursor, if nothing else has changed.
fn typed_since<'a>(old: &Request, new: &'a Request) -> Option<&'a str> {
    let typed = new.text.get(old.cursor..new.cursor)?;
    // Anchors below the cursor move with the typing, and matter only to another intent.
    let anchors = |request: &Request| {
        let relevant = request
            .anchors
            .iter()
            .filter(|a| old.regenerate || a.range.start < old.cursor);
        relevant.cloned().collect::<Vec<_>>()
    };
    (old.regenerate == new.regenerate
        && (typed.is_empty() || !old.regenerate)
        && (old.language, &old.path) == (new.language, &new.path)
        && anchors(old) == anchors(new)
        && old.text[..old.cursor] == new.text[..old.cursor]
        && old.text[old.cursor..] == new.text[new.cursor..])
        .then_some(typed)
}
