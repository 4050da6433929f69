//! HTTP to the hub: the token, redirects, retries, and what each refusal means.

use std::{fs, thread, time::Duration};

use anyhow::{Context, Error, Result, anyhow, bail, ensure};
use serde::de::DeserializeOwned;
use ureq::{
    Agent, Body,
    http::{HeaderValue, Response},
    tls::{RootCerts, TlsConfig},
};
use url::Url;

use super::{Repository, location, variable};
use crate::models::Watcher;

const MAX_REDIRECTS: usize = 10;
const MAX_RETRIES: u32 = 5;
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

/// A failure that may pass: a lost connection, 429 or 5xx.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Transient {
    message: String,
    retry_after: Option<Duration>,
}

impl Transient {
    pub fn connection(url: &Url, cause: impl std::fmt::Display) -> Error {
        let host = url.host_str().unwrap_or_default();
        let message =
            format!("the connection to {host} failed ({cause}); check the network and pull again");
        Self {
            message,
            retry_after: None,
        }
        .into()
    }
}

/// Counts failures in a row, and waits longer after each.
#[derive(Default)]
pub struct Retries(u32);

impl Retries {
    /// Returns when it is time to try again, or fails with `error` if that is pointless.
    pub fn pause(&mut self, error: Error, watcher: &mut Watcher) -> Result<()> {
        const STEP: Duration = Duration::from_millis(50);
        let pause = match error.downcast_ref::<Transient>() {
            Some(transient) => transient.retry_after.unwrap_or(FIRST_PAUSE * (1 << self.0)),
            None => return Err(error),
        };
        if self.0 == MAX_RETRIES || pause > LONGEST_PAUSE {
            return Err(error);
        }
        self.0 += 1;
        for _ in 0..pause.as_millis().div_ceil(STEP.as_millis()) {
            watcher.report("Waiting to try again", 0, 0)?;
            thread::sleep(STEP);
        }
        Ok(())
    }
}

pub struct Client {
    agent: Agent,
    endpoint: Url,
    authorization: Option<HeaderValue>,
    repository: Repository,
}

impl Client {
    pub fn new(repository: &Repository) -> Result<Self> {
        let offline = variable("HF_HUB_OFFLINE")
            .unwrap_or_default()
            .to_lowercase();
        ensure!(
            !["1", "true", "yes", "on"].contains(&offline.as_str()),
            "{repository} is not in the cache and HF_HUB_OFFLINE is set; unset it to download the model"
        );
        let endpoint =
            variable("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".to_owned());
        let endpoint = Url::parse(&endpoint)
            .ok()
            .filter(|url| ["http", "https"].contains(&url.scheme()))
            .context("HF_ENDPOINT must be an http:// or https:// address")?;
        let authorization = variable("HF_TOKEN")
            .or_else(|| fs::read_to_string(location("HF_TOKEN_PATH", "token").ok()?).ok())
            .filter(|token| !token.trim().is_empty())
            .map(|token| HeaderValue::try_from(format!("Bearer {}", token.trim())))
            .transpose()
            .context("the Hugging Face token has a character that no token has; check HF_TOKEN")?;
        let seconds = variable("HF_HUB_DOWNLOAD_TIMEOUT").and_then(|text| text.parse::<u32>().ok());
        let patience = Some(Duration::from_secs(seconds.unwrap_or(30).max(1).into()));
        let agent = Agent::config_builder()
            .user_agent(concat!("anchor-ls/", env!("CARGO_PKG_VERSION")))
            .tls_config(
                TlsConfig::builder()
                    .root_certs(RootCerts::PlatformVerifier)
                    .build(),
            )
            .http_status_as_error(false)
            // ureq would pass the token on to any port of the same host.
            .max_redirects(0)
            .timeout_connect(patience)
            .timeout_per_read(patience)
            .build()
            .new_agent();
        Ok(Self {
            agent,
            endpoint,
            authorization,
            repository: repository.clone(),
        })
    }

    /// `path` under the endpoint, each part escaped.
    pub fn url(&self, path: &str) -> Url {
        let mut url = self.endpoint.clone();
        url.path_segments_mut()
            .expect("an HTTP address has a path")
            .pop_if_empty()
            .extend(path.split('/'));
        url
    }

    /// A JSON answer, and the address of its next page.
    pub fn json<T: DeserializeOwned>(
        &self,
        url: &Url,
        watcher: &mut Watcher,
    ) -> Result<(T, Option<Url>)> {
        let attempt = || {
            let mut response = self.get(url, 0)?;
            let next = header(&response, "link")
                .and_then(|links| links.split(',').find(|link| link.contains("rel=\"next\"")))
                .and_then(|link| url.join(link.split(['<', '>']).nth(1)?).ok());
            let body = response
                .body_mut()
                .read_to_vec()
                .map_err(|error| Transient::connection(url, error))?;
            let value = serde_json::from_slice(&body).with_context(|| {
                format!(
                    "the answer about {} is not a hub's; check HF_ENDPOINT and any proxy",
                    self.repository
                )
            })?;
            Ok((value, next))
        };
        let mut retries = Retries::default();
        loop {
            match attempt() {
                Err(error) => retries.pause(error, watcher)?,
                answer => return answer,
            }
        }
    }

    /// One try at the content from `offset` on. The answer is a 200 or a 206.
    pub fn get(&self, url: &Url, offset: u64) -> Result<Response<Body>> {
        let mut url = url.clone();
        for _ in 0..MAX_REDIRECTS {
            let mut request = self.agent.get(url.as_str());
            if let Some(authorization) = &self.authorization
                && url.origin() == self.endpoint.origin()
            {
                request = request.header("authorization", authorization);
            }
            if offset > 0 {
                request = request.header("range", format!("bytes={offset}-"));
            }
            let response = request
                .call()
                .map_err(|error| Transient::connection(&url, error))?;
            match (response.status().as_u16(), header(&response, "location")) {
                (200 | 206, _) => return Ok(response),
                (300..400, Some(target)) => {
                    url = url
                        .join(target)
                        .context("the hub redirected to no address")?
                }
                _ => return Err(self.refusal(&response)),
            }
        }
        bail!(
            "the hub redirects in a circle for {}; check HF_ENDPOINT",
            self.repository
        )
    }

    fn refusal(&self, response: &Response<Body>) -> Error {
        let status = response.status().as_u16();
        let advice = match status {
            401 if self.authorization.is_some() => {
                "check the name, and that the token in HF_TOKEN is valid"
            }
            401 => "check the name; a private or gated repository needs a token in HF_TOKEN",
            403 => {
                "access is denied: accept the model's terms on its page, and set HF_TOKEN to a token that may read it"
            }
            404 => "it was not found: check the name",
            429 => "too many requests: pull again later, or set HF_TOKEN for a higher limit",
            408 | 500.. => "the hub is in trouble: pull again later",
            _ => "check HF_ENDPOINT",
        };
        let message = format!(
            "the hub answered {status} for {}; {advice}",
            self.repository
        );
        if !matches!(status, 408 | 429 | 500..) {
            return anyhow!(message);
        }
        let retry_after = header(response, "retry-after")
            .and_then(|text| text.parse().ok())
            .map(Duration::from_secs);
        Transient {
            message,
            retry_after,
        }
        .into()
    }
}

fn header<'a>(response: &'a Response<Body>, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}
