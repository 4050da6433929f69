//! Reads stdin for the LSP library, which caps no message's size and stops at the first one that
//! it cannot parse. Such a message is swapped for a refusal, which is handled like any other.

use std::{
    io::{self, BufRead, Read},
    thread,
};

use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::{
    io::{AsyncWriteExt, DuplexStream},
    runtime::Handle,
    sync::oneshot,
};
use tower_lsp_server::{
    gen_lsp_types::{TextDocumentIdentifier, Uri},
    jsonrpc::{Id, Request, Response},
};

const MAX_MESSAGE_BYTES: u64 = 64 << 20;
const MAX_HEADER_BYTES: u64 = 1024;
pub const REFUSED_REQUEST: &str = "$/anchorLs/refusedRequest";
pub const REFUSED_NOTIFICATION: &str = "$/anchorLs/refusedNotification";

#[derive(Serialize, Deserialize)]
pub struct Refusal {
    pub reason: String,
    /// The document that the message was about.
    pub uri: Option<Uri>,
}

/// What can be learnt from a message without keeping it.
#[derive(Deserialize)]
struct Envelope {
    id: Option<Id>,
    method: Option<String>,
    params: Option<Subject>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Subject {
    text_document: Option<TextDocumentIdentifier>,
}

/// Well-formed messages, and a signal that stdin has closed.
pub fn read_stdin() -> (DuplexStream, oneshot::Receiver<()>) {
    let (reader, mut writer) = tokio::io::duplex(1 << 16);
    let (open, closed) = oneshot::channel();
    let runtime = Handle::current();
    thread::spawn(move || {
        let forwarded = forward(&mut io::stdin().lock(), |body| {
            runtime.block_on(async {
                let header = format!("Content-Length: {}\r\n\r\n", body.len());
                writer.write_all(header.as_bytes()).await?;
                writer.write_all(body).await
            })
        });
        if let Err(error) = forwarded {
            tracing::warn!("stopped reading stdin: {error}");
        }
        drop(open);
    });
    (reader, closed)
}

fn forward(
    input: &mut impl BufRead,
    mut send: impl FnMut(&[u8]) -> io::Result<()>,
) -> io::Result<()> {
    while let Some(length) = content_length(input)? {
        let mut body = input.take(length);
        if length > MAX_MESSAGE_BYTES {
            let reason = format!("it is larger than {} MiB", MAX_MESSAGE_BYTES >> 20);
            send(&refusal(&mut body, &reason))?;
            io::copy(&mut body, &mut io::sink())?;
            continue;
        }
        let mut bytes = Vec::new();
        body.read_to_end(&mut bytes)?;
        let is_valid = str::from_utf8(&bytes).is_ok_and(|text| {
            serde_json::from_str::<Request>(text).is_ok()
                || serde_json::from_str::<Response>(text).is_ok()
        });
        if !is_valid {
            let reason = "it is not JSON-RPC in valid Unicode, nested at most 127 deep";
            bytes = refusal(&bytes[..], reason);
        }
        send(&bytes)?;
    }
    Ok(())
}

/// Reads up to the end of the next header that gives a length. `None` is the end of the input.
fn content_length(input: &mut impl BufRead) -> io::Result<Option<u64>> {
    let mut length = None;
    loop {
        let mut line = Vec::new();
        if input.take(MAX_HEADER_BYTES).read_until(b'\n', &mut line)? == 0 {
            return Ok(None);
        }
        let line = String::from_utf8_lossy(&line).to_ascii_lowercase();
        if let Some((_, value)) = line.split_once("content-length:") {
            length = value.trim().parse().ok();
        } else if line.trim().is_empty() && length.is_some() {
            return Ok(length);
        }
    }
}

fn refusal(body: impl Read, reason: &str) -> Vec<u8> {
    let reason = format!("anchor-ls refused a message from the editor: {reason}.");
    let envelope = Envelope::deserialize(&mut serde_json::Deserializer::from_reader(body));
    let (id, uri) = match envelope {
        Ok(Envelope { id, method, params }) => {
            let document = params.and_then(|it| it.text_document);
            (id.filter(|_| method.is_some()), document.map(|it| it.uri))
        }
        Err(_) => (Some(Id::Null), None),
    };
    let request = match id {
        Some(id) => Request::build(REFUSED_REQUEST).id(id),
        None => Request::build(REFUSED_NOTIFICATION),
    };
    let request = request.params(json!(Refusal { reason, uri })).finish();
    json!(request).to_string().into_bytes()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const PIECES: [&[u8]; 8] = [
        b"Content-Length: 2\r\n\r\n",
        b"Content-Length: 30\r\n\r\n",
        b"Content-Length: 99999999999\r\n\r\n",
        b"Content-Length: -1\r\n",
        br#"{"jsonrpc":"2.0","method":"a"}"#,
        br#"{"id":1,"method":"\ud800"}"#,
        b"[]",
        b"\xff\r\n",
    ];

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn only_valid_messages_get_through(
            pieces in prop::collection::vec(prop::sample::select(&PIECES[..]), 0..12),
        ) {
            let parse = |body: &[u8]| Ok(serde_json::from_slice::<Request>(body).map(drop)?);
            prop_assert!(forward(&mut &pieces.concat()[..], parse).is_ok());
        }
    }
}
