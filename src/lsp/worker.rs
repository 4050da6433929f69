//! The thread that owns the model.

use std::{
    sync::{
        Arc, Mutex, Weak,
        mpsc::{self, Receiver, RecvTimeoutError},
    },
    thread,
    time::Duration,
};

use anyhow::Result;
use tokio::sync::{oneshot, watch};

use super::{
    editor::Editor,
    fault::{self, Panicked},
    loader::Loader,
    lock,
    privacy::GitRules,
    protocol::State,
    tasks::Task,
    workspace::{Identity, Question},
};
use crate::{
    cancel::Cancel,
    complete::{Completion, Engine, Request, Stats},
    settings::Settings,
};

/// Warming up waits this long, in case a request follows the edit.
const WARM_AFTER: Duration = Duration::from_millis(20);
const SAME_PLACE_BYTES: usize = 512;
/// Room for deeply nested source.
const STACK_BYTES: usize = 16 << 20;

/// What a job works with.
pub struct Job<'a> {
    pub engine: &'a mut Engine,
    pub request: &'a Request,
    pub settings: &'a Settings,
    pub cancel: &'a Cancel,
    /// A job that generates text leaves its figures here, for the status.
    pub stats: &'a mut Option<Stats>,
}

pub struct Texts(watch::Receiver<String>);

impl Texts {
    /// The whole text so far, once it has changed. A slow reader skips states.
    pub async fn next(&mut self) -> Option<String> {
        self.0.changed().await.ok()?;
        Some(self.0.borrow_and_update().clone())
    }
}

enum Message {
    Run(Box<dyn FnOnce(&mut Thread) + Send>),
    Warm(Box<Question>, Cancel),
    Stop(oneshot::Sender<()>),
}

/// Where the last warming was asked for, and the flag of all that was asked for near there.
#[derive(Default)]
struct Warming {
    file: Weak<Identity>,
    cursor: usize,
    cancel: Cancel,
}

#[derive(Clone)]
pub struct Worker {
    messages: mpsc::Sender<Message>,
    warming: Arc<Mutex<Warming>>,
    stopping: Cancel,
}

impl Worker {
    pub fn spawn(editor: Editor) -> Self {
        let (messages, inbox) = mpsc::channel();
        let stopping = Cancel::default();
        let stopped = stopping.clone();
        let serve = move || {
            let thread = Thread {
                loader: Loader::new(editor.clone(), stopped),
                editor,
                git: GitRules::default(),
            };
            thread.serve(&inbox);
        };
        let builder = thread::Builder::new().stack_size(STACK_BYTES);
        (builder.name("model".into()).spawn(serve)).expect("a thread can be started");
        Self {
            messages,
            warming: Arc::default(),
            stopping,
        }
    }

    fn send(&self, message: Message) {
        // It fails only on the way out.
        let _ = self.messages.send(message);
    }

    pub fn stop_warming(&self) {
        std::mem::take(&mut *lock(&self.warming)).cancel.cancel();
    }

    /// Prefills the prompt if the thread has nothing else to do. Only the latest is kept.
    pub fn warm(&self, question: Question) {
        let (file, last) = (
            Arc::downgrade(&question.identity),
            &mut *lock(&self.warming),
        );
        // While the user types on, the prefill under way is still of use.
        if !last.file.ptr_eq(&file) || last.cursor.abs_diff(question.cursor) > SAME_PLACE_BYTES {
            std::mem::take(&mut last.cancel).cancel();
        }
        (last.file, last.cursor) = (file, question.cursor);
        self.send(Message::Warm(question.into(), last.cancel.clone()));
    }

    /// Loads the model that the settings now call for.
    pub fn load(&self, settings: Arc<Settings>) {
        self.stop_warming();
        let load = move |thread: &mut Thread| thread.loader.reload(&settings);
        self.send(Message::Run(Box::new(load)));
    }

    pub async fn run<T: Send + 'static>(
        &self,
        task: &Task<'_>,
        question: &Question,
        job: impl FnOnce(Job) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (reply, outcome) = oneshot::channel();
        let (question, cancel) = (question.clone(), task.cancel.clone());
        self.stop_warming();
        self.send(Message::Run(Box::new(move |thread| {
            // Nobody listens for the outcome of a task that has ended.
            let _ = reply.send(thread.run(&question, &cancel, job));
        })));
        let outcome = async { outcome.await.unwrap_or_else(|_| Err(Panicked.into())) };
        task.wait(outcome).await
    }

    /// The completion, and its text as it grows. Awaiting the first starts the work.
    pub fn complete(
        &self,
        task: &Task<'_>,
        question: &Question,
    ) -> (impl Future<Output = Result<Completion>>, Texts) {
        let (grown, texts) = watch::channel(String::new());
        let job = move |job: Job| {
            let on_text = &mut |text: &str| drop(grown.send_replace(text.to_owned()));
            let completion =
                (job.engine).complete(job.request, job.settings, job.cancel, on_text)?;
            *job.stats = Some(completion.stats);
            Ok(completion)
        };
        (self.run(task, question, job), Texts(texts))
    }

    /// Ends once the model is freed.
    pub async fn stop(&self) {
        let (stop, stopped) = oneshot::channel();
        self.stopping.cancel();
        self.stop_warming();
        self.send(Message::Stop(stop));
        let _ = stopped.await;
    }
}

struct Thread {
    loader: Loader,
    editor: Editor,
    git: GitRules,
}

impl Thread {
    fn serve(mut self, inbox: &Receiver<Message>) {
        let mut to_warm = None;
        loop {
            let patience = to_warm.as_ref().map(|_| WARM_AFTER);
            let message = match patience.or(self.loader.idle_limit()) {
                Some(patience) => inbox.recv_timeout(patience),
                None => inbox.recv().map_err(Into::into),
            };
            match message {
                Ok(Message::Run(work)) => self.survive(work),
                Ok(Message::Warm(question, cancel)) => to_warm = Some((question, cancel)),
                Ok(Message::Stop(_stopped)) => return self.loader.unload(),
                Err(RecvTimeoutError::Disconnected) => return,
                Err(RecvTimeoutError::Timeout) => match to_warm.take() {
                    Some((question, cancel)) => self.survive(|it| it.warm(&question, &cancel)),
                    None => self.loader.unload(),
                },
            }
        }
    }

    fn survive(&mut self, work: impl FnOnce(&mut Self)) {
        if let Err(panicked) = fault::catch(|| work(self)) {
            // Its caches may be half updated.
            self.loader.unload();
            self.loader.report(State::Error, &panicked.into());
        }
    }

    fn warm(&mut self, question: &Question, cancel: &Cancel) {
        if !cancel.is_cancelled()
            && let Ok(engine) = self.loader.engine(&question.settings)
        {
            // A fault is reported by the request that meets it.
            let _ = engine.warm(&question.request(&mut self.git), cancel);
        }
    }

    fn run<T>(
        &mut self,
        question: &Question,
        cancel: &Cancel,
        job: impl FnOnce(Job) -> Result<T>,
    ) -> Result<T> {
        cancel.check()?;
        self.loader.engine(&question.settings)?;
        self.editor
            .set_status(self.loader.status(State::Generating));
        let mut stats = None;
        let outcome = job(Job {
            engine: self.loader.engine(&question.settings)?,
            request: &question.request(&mut self.git),
            settings: &question.settings,
            cancel,
            stats: &mut stats,
        });
        let mut status = self.loader.status(State::Ready);
        status.tokens_per_second = stats.and_then(|it| it.tokens_per_second());
        self.editor.set_status(status);
        outcome
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        lsp::{
            tasks::{Kind, Tasks},
            workspace::{Open, Workspace},
        },
        models::synthetic::{self, Family, Shape},
        text::{Document, Encoding},
    };

    #[tokio::test]
    async fn the_thread_survives_a_panic_and_reports_it() {
        let folder = tempfile::tempdir().unwrap();
        let model = folder.path().join("tiny.gguf");
        synthetic::write(&model, &Shape::TINY, Family::Plain).unwrap();
        let (uri, mut workspace) = ("untitled:1".into(), Workspace::default());
        workspace.settings = Arc::new(Settings {
            model: model.display().to_string(),
            threads: 1,
            ..Settings::default()
        });
        let document = Document::new("x = ", 0, Encoding::Utf8);
        let open = Open::new(document, Identity::new(&uri, "python".into()));
        workspace.open.insert(uri.clone(), open);
        let question = workspace.question(&uri, 4, false);

        let (editor, mut messages) = Editor::for_test();
        let (worker, tasks) = (Worker::spawn(editor), Tasks::default());
        let task = tasks.begin(Kind::Suggestion, Some(&uri));
        let outcome = worker
            .run::<()>(&task, &question, |_| panic!("a bug"))
            .await;
        assert!(outcome.unwrap_err().is::<Panicked>());
        assert_eq!(messages.next_shown().await, Panicked.to_string());

        let warm = |job: Job| job.engine.warm(job.request, job.cancel);
        worker.run(&task, &question, warm).await.unwrap();
        worker.stop().await;
    }
}
