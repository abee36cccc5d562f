//! Sources that are URLs, and trying a bucket before a job goes there.

use std::path::PathBuf;

use geoparquet_writer::Result;
use geoparquet_writer::cloud::{profile_names, test_connection};
use geoparquet_writer::job::CloudOptions;
use geoparquet_writer::run::address;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::State;
use super::background::{Background, Wake, poll};

#[derive(Default)]
pub struct Cloud {
    /// Read when they are first shown, so that a local job never waits for them.
    profiles: Option<Vec<String>>,
    reading_profiles: Option<Background<Vec<String>>>,
    /// What the last test was of.
    tested: Option<(PathBuf, CloudOptions)>,
    testing: Option<Background<bool>>,
    outcome: Option<Result<bool>>,
}

impl Cloud {
    pub fn profiles(&mut self, wake: &Wake) -> &[String] {
        self.profiles.get_or_insert_with(|| {
            self.reading_profiles = Some(Background::start(wake, |_| Ok(profile_names())));
            Vec::new()
        })
    }

    pub fn is_testing(&self) -> bool {
        self.testing.is_some()
    }

    pub(super) fn poll(&mut self) {
        self.profiles = poll(&mut self.reading_profiles).and_then(Result::ok).or(self.profiles.take());
        self.outcome = poll(&mut self.testing).or(self.outcome.take());
    }

    fn test(&mut self, (destination, options): (PathBuf, CloudOptions), wake: &Wake) {
        let tested = Some((destination.clone(), options.clone()));
        // Someone is waiting for the answer, so a server that is down is not given time to come back.
        let options = CloudOptions { retries: options.retries.min(1), ..options };
        let testing = Some(Background::start(wake, move |_| test_connection(&destination, &options)));
        *self = Self { tested, testing, ..Self::default() };
    }
}

impl State {
    pub fn saves_to_a_bucket(&self) -> bool {
        address::in_bucket(&self.destination.path()).is_some()
    }

    fn connection(&self) -> (PathBuf, CloudOptions) {
        (self.destination.path(), self.form.options.cloud.clone())
    }

    pub fn test_connection(&mut self) {
        self.cloud.test(self.connection(), &self.wake);
    }

    /// Whether the bucket takes appends, or why it cannot be used, if the form was tested as it is now.
    pub fn connection_outcome(&self) -> Option<&Result<bool>> {
        self.cloud.outcome.as_ref().filter(|_| self.cloud.tested == Some(self.connection()))
    }
}

/// Whether a password can be given beside this address.
pub fn is_database(typed: &str) -> bool {
    address::is_database(typed.trim().as_ref())
}

/// The source that an address and a password stand for.
pub fn source_at(typed: &str, password: &str) -> Option<PathBuf> {
    let mut url = typed.trim().to_string();
    if is_database(typed) && !password.is_empty() {
        let separator = if url.contains('?') { '&' } else { '?' };
        url = format!("{url}{separator}password={}", utf8_percent_encode(password, NON_ALPHANUMERIC));
    }
    Some(PathBuf::from(url)).filter(|url| address::is_url(url))
}
