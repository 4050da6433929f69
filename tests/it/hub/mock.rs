//! A hub on loopback that serves one set of files under any repository's name, and can misbehave.

use std::{
    collections::VecDeque,
    io::{Cursor, Write},
    sync::{Arc, Mutex, MutexGuard},
    thread,
    time::Duration,
};

use serde_json::json;
use sha1::Sha1;
use sha2::{Digest, Sha256};
use tiny_http::{Header, Request, Response, Server};

use crate::import::checkpoint::Files;

pub const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";
const PAGE: usize = 3;

/// What happens to a request for a file's content.
#[derive(Clone)]
pub enum Fault {
    Status(u16),
    /// Ends, with no stated length, at this percentage of the file.
    Cut(usize),
    /// Falls silent at this percentage of the file.
    Stall(usize),
    /// Answers after a second.
    Slow,
    IgnoreRange,
    /// Answers 200 with these bytes instead.
    Replace(Vec<u8>),
    /// Sends the client to the same path at this address.
    Redirect(String),
}

pub struct Seen {
    pub path: String,
    pub offset: usize,
    pub authorization: Option<String>,
}

#[derive(Default)]
pub struct State {
    pub files: Files,
    /// One for each coming request for content.
    pub faults: VecDeque<Fault>,
    /// One for each coming request of any kind.
    pub statuses: VecDeque<u16>,
    /// Listed in place of every checksum.
    pub checksum: Option<String>,
    pub seen: Vec<Seen>,
}

pub struct Hub {
    pub address: String,
    server: Arc<Server>,
    state: Arc<Mutex<State>>,
}

impl Hub {
    pub fn new(files: Files) -> Self {
        let server = Arc::new(Server::http("127.0.0.1:0").unwrap());
        let state = Arc::new(Mutex::new(State {
            files,
            ..State::default()
        }));
        let hub = Self {
            address: format!("http://{}", server.server_addr()),
            server: server.clone(),
            state: state.clone(),
        };
        thread::spawn(move || {
            for request in server.incoming_requests() {
                let state = state.clone();
                thread::spawn(move || answer(request, &state));
            }
        });
        hub
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// The offset of each request for a file's content.
    pub fn offsets(&self, name: &str) -> Vec<usize> {
        let path = format!("/resolve/{COMMIT}/{name}");
        self.state()
            .seen
            .iter()
            .filter(|seen| seen.path.ends_with(&path))
            .map(|seen| seen.offset)
            .collect()
    }
}

impl Drop for Hub {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

/// As on the Hub: git's SHA-1 for small files, and SHA-256 for weights.
pub fn checksum(name: &str, bytes: &[u8]) -> String {
    let digest = if name.ends_with(".json") {
        Sha1::new_with_prefix(format!("blob {}\0", bytes.len()))
            .chain_update(bytes)
            .finalize()
            .to_vec()
    } else {
        Sha256::digest(bytes).to_vec()
    };
    digest.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn header(name: &str, value: &str) -> Header {
    Header::from_bytes(name, value).unwrap()
}

fn listing(state: &State, path: &str) -> Response<Cursor<Vec<u8>>> {
    let (path, cursor) = path.split_once("&cursor=").unwrap_or((path, "0"));
    let cursor: usize = cursor.parse().unwrap();
    let entries = state.files.iter().skip(cursor).take(PAGE).map(|(name, bytes)| {
        let (oid, size) = (state.checksum.clone().unwrap_or_else(|| checksum(name, bytes)), bytes.len());
        if name.ends_with(".json") {
            json!({ "type": "file", "path": name, "oid": oid, "size": size })
        } else {
            json!({ "type": "file", "path": name, "oid": COMMIT, "size": size, "lfs": { "oid": oid, "size": size } })
        }
    });
    let mut response = Response::from_string(json!(entries.collect::<Vec<_>>()).to_string());
    if cursor + PAGE < state.files.len() {
        response.add_header(header(
            "link",
            &format!("<{path}&cursor={}>; rel=\"next\"", cursor + PAGE),
        ));
    }
    response
}

fn answer(request: Request, state: &Mutex<State>) {
    let value = |name| {
        request
            .headers()
            .iter()
            .find(|h| h.field.equiv(name))
            .map(|h| h.value.to_string())
    };
    let path = request.url().to_owned();
    let offset = value("range").map_or(0, |range| {
        range["bytes=".len()..range.len() - 1].parse().unwrap()
    });
    let refusal = |status| Response::from_string("<html>no</html>").with_status_code(status);

    let mut state = state.lock().unwrap();
    state.seen.push(Seen {
        path: path.clone(),
        offset,
        authorization: value("authorization"),
    });
    let response = if let Some(status) = state.statuses.pop_front() {
        refusal(status).with_header(header("retry-after", "0"))
    } else if path.ends_with("/revision/main") {
        Response::from_string(json!({ "sha": COMMIT }).to_string())
    } else if path.contains("/tree/") {
        listing(&state, &path)
    } else {
        let name = path.split_once(COMMIT).unwrap().1[1..].replace("%20", " ");
        let (bytes, fault) = (state.files[&name].clone(), state.faults.pop_front());
        drop(state);
        let status = if offset > 0 { 206 } else { 200 };
        let until = |percent| bytes[offset..bytes.len() * percent / 100].to_vec();
        match fault {
            None => Response::from_data(until(100)).with_status_code(status),
            Some(Fault::Status(status)) => refusal(status),
            Some(Fault::IgnoreRange) => Response::from_data(bytes),
            Some(Fault::Replace(bytes)) => Response::from_data(bytes),
            Some(Fault::Redirect(address)) => {
                refusal(302).with_header(header("location", &(address + &path)))
            }
            Some(Fault::Cut(percent)) => Response::new(
                status.into(),
                vec![],
                Cursor::new(until(percent)),
                None,
                None,
            ),
            Some(Fault::Slow) => {
                thread::sleep(Duration::from_secs(1));
                Response::from_data(bytes)
            }
            Some(Fault::Stall(percent)) => {
                let head = format!(
                    "HTTP/1.1 {status} OK\r\ncontent-length: {}\r\n\r\n",
                    bytes.len() - offset
                );
                let mut writer = request.into_writer();
                writer
                    .write_all(&[head.into_bytes(), until(percent)].concat())
                    .unwrap();
                return writer.flush().unwrap();
            }
        }
    };
    // The client may have hung up, as it should on some faults.
    let _ = request.respond(response.with_chunked_threshold(usize::MAX));
}
