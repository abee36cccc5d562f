//! Asking web servers, and their pages as one text. Errors never hold the address, which may have a token in it.

use std::io::{self, Cursor, Read};
use std::sync::LazyLock;
use std::time::Duration;

use reqwest::blocking::{Client, Response};
use reqwest::header::{ACCEPT, HeaderMap, HeaderValue};
use serde::de::DeserializeOwned;
use url::Url;

use super::super::chunks::Feed;
use crate::run::units::size;
use crate::run::{address, limits, root_cause};

/// The pauses before a request is repeated.
const PAUSES: [u64; 3] = [200, 1000, 3000];

static CLIENT: LazyLock<Result<Client, String>> = LazyLock::new(|| {
    crate::run::choose_tls();
    let builder = Client::builder().user_agent(concat!(env!("CARGO_PKG_NAME"), "/", env!("CARGO_PKG_VERSION")));
    // A referer would carry the address's token to another server. The longer limit is
    // for each wait, not for a whole download.
    builder
        .referer(false)
        .connect_timeout(Duration::from_secs(20))
        .timeout(Duration::from_secs(300))
        .build()
        .map_err(|cause| root_cause(&cause))
});

/// Asks and reads the answer, again if the server is busy or the connection breaks. `read` gets any other answer.
pub fn get<T>(url: &Url, headers: HeaderMap, mut read: impl FnMut(Response) -> io::Result<T>) -> Result<T, String> {
    let mut pauses = PAUSES.into_iter();
    loop {
        let cause = match CLIENT.as_ref()?.get(url.clone()).headers(headers.clone()).send() {
            Ok(answer) if answer.status().is_server_error() || answer.status() == 429 => refusal(&answer),
            Ok(answer) => match read(answer) {
                Ok(value) => return Ok(value),
                Err(cause) => root_cause(&cause),
            },
            Err(cause) => root_cause(&cause.without_url()),
        };
        std::thread::sleep(Duration::from_millis(pauses.next().ok_or(cause)?));
    }
}

pub fn refusal(answer: &Response) -> String {
    format!("the server answered {}", answer.status())
}

/// A server's words, which may repeat the secrets of the address that was asked.
pub fn without_echo(words: &str, url: &Url) -> String {
    let secrets = url.query_pairs().filter(|(name, value)| address::is_secret(name) && !value.is_empty());
    secrets.fold(address::scrubbed(words), |words, (_, secret)| words.replace(&*secret, "…"))
}

/// A JSON answer, both as it is and as far as `T` describes it.
pub fn json<T: DeserializeOwned>(url: &Url) -> Result<(T, Vec<u8>), String> {
    let headers = HeaderMap::from_iter([(ACCEPT, HeaderValue::from_static("application/geo+json, application/json"))]);
    let (refused, bytes) = get(url, headers, |answer| {
        let (refused, mut bytes) = ((!answer.status().is_success()).then(|| refusal(&answer)), Vec::new());
        answer.take(limits::VALUE_BYTES as u64).read_to_end(&mut bytes).map(|_| (refused, bytes))
    })?;
    if let Some(refused) = refused {
        let said: serde_json::Value = serde_json::from_slice(&bytes).unwrap_or_default();
        let reason = said["description"].as_str().or(said["detail"].as_str());
        return Err(reason.map_or(refused.clone(), |reason| format!("{refused}: {}", without_echo(reason, url))));
    }
    if bytes.len() >= limits::VALUE_BYTES {
        return Err(format!("its answer is larger than the limit of {}", size(limits::VALUE_BYTES as u64)));
    }
    let described =
        serde_json::from_slice(&bytes).map_err(|cause| format!("its answer is not the JSON expected ({cause})"))?;
    Ok((described, bytes))
}

/// `url` with these parameters in place of any of the same name. One without a value is only taken out.
pub fn with_parameters(url: &Url, changes: &[(&str, Option<&str>)]) -> Url {
    let kept =
        url.query_pairs().filter(|(name, _)| !changes.iter().any(|(changed, _)| changed.eq_ignore_ascii_case(name)));
    let mut changed = url.clone();
    changed
        .query_pairs_mut()
        .clear()
        .extend_pairs(kept)
        .extend_pairs(changes.iter().filter_map(|(name, value)| Some((name, (*value)?))));
    changed
}

pub fn parameter(url: &Url, wanted: &str) -> Option<String> {
    url.query_pairs().find(|(name, _)| name.eq_ignore_ascii_case(wanted)).map(|(_, value)| value.into())
}

/// The pages that `next` gives, end to end, each fetched when the last is used up. `next` also counts a page's
/// features, and they must add up to `expected`.
pub fn pages(
    expected: Option<u64>,
    mut next: impl FnMut(u64) -> Result<Option<(u64, Vec<u8>)>, String> + 'static,
) -> Feed {
    struct Pages<F>(Cursor<Vec<u8>>, F);

    impl<F: FnMut() -> Result<Vec<u8>, String>> Read for Pages<F> {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            if self.0.position() == self.0.get_ref().len() as u64 {
                self.0 = Cursor::new(self.1().map_err(io::Error::other)?);
            }
            self.0.read(buffer)
        }
    }

    let (mut number, mut rows) = (0, 0);
    Feed::Stream(Box::new(Pages(Cursor::default(), move || {
        number += 1;
        match (next(rows).map_err(|cause| format!("page {number} failed: {cause}"))?, expected) {
            (Some((count, bytes)), _) => (rows += count, Ok(bytes)).1,
            (None, Some(expected)) if rows < expected => {
                Err(format!("it gave {rows} of its {expected} features, and no more pages"))
            }
            (None, _) => Ok(Vec::new()),
        }
    })))
}
