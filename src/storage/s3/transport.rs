//! Requests to AWS: the threads that make them, one HTTP client for both libraries, and their errors in words.

use std::error::Error as _;
use std::sync::LazyLock;
use std::time::Duration;

use aws_smithy_runtime_api::client::http as smithy;
use aws_smithy_runtime_api::client::orchestrator;
use aws_smithy_runtime_api::client::result::ConnectorError;
use aws_smithy_types::body::SdkBody;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpService, ReqwestConnector,
};
use object_store::{ClientOptions, RetryError};
use tokio::runtime::Runtime;

use crate::job::CloudOptions;
use crate::run::root_cause;

/// Its threads also compute the parts' checksums.
pub static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(4);
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    builder.worker_threads(threads).thread_name("network").enable_all().build().expect("threads can be started")
});

pub fn wait<T>(work: impl Future<Output = T>) -> T {
    RUNTIME.block_on(work)
}

/// Proxies come from the usual variables and the system's settings.
pub fn client_options(options: &CloudOptions) -> ClientOptions {
    crate::run::choose_tls();
    let timeout = Duration::from_secs(options.timeout_seconds as u64);
    ClientOptions::new()
        .with_allow_http(true)
        .with_timeout(timeout)
        .with_connect_timeout(timeout.min(Duration::from_secs(10)))
}

#[derive(Debug)]
pub struct Connector;

impl HttpConnector for Connector {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(Repeatable(ReqwestConnector::default().connect(options)?)))
    }
}

/// Has every request repeated if its connection breaks, even within the answer. All of ours are safe to repeat, which
/// the library cannot know.
#[derive(Debug)]
struct Repeatable(HttpClient);

#[async_trait::async_trait]
impl HttpService for Repeatable {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let whole = async {
            let (head, body) = self.0.execute(request).await?.into_parts();
            Ok(HttpResponse::from_parts(head, body.bytes().await?.into()))
        };
        whole.await.map_err(|cause: HttpError| HttpError::new(HttpErrorKind::Request, cause))
    }
}

/// The same client, as AWS's own library takes it.
#[derive(Clone, Debug)]
pub struct ForAws(pub HttpClient);

impl smithy::HttpConnector for ForAws {
    fn call(&self, request: orchestrator::HttpRequest) -> smithy::HttpConnectorFuture {
        let (client, broken) = (self.0.clone(), |cause: HttpError| ConnectorError::io(cause.into()));
        smithy::HttpConnectorFuture::new(async move {
            let request = request.try_into_http1x().map_err(|cause| ConnectorError::user(cause.into()))?;
            let request = request.map(|body| body.bytes().unwrap_or_default().to_vec().into());
            let (head, body) = client.execute(request).await.map_err(broken)?.into_parts();
            let answer = http::Response::from_parts(head, SdkBody::from(body.bytes().await.map_err(broken)?));
            answer.try_into().map_err(|cause| ConnectorError::other(Box::new(cause), None))
        })
    }
}

/// What the store said, or why it said nothing. The rest of its answer may repeat a key or a token.
pub fn explain(error: &object_store::Error) -> String {
    let causes = std::iter::successors(error.source(), |cause| (*cause).source());
    let Some(request) = causes.filter_map(|cause| cause.downcast_ref::<RetryError>()).next() else {
        return root_cause(error);
    };
    let field = |name: &str| Some(request.body()?.split_once(&format!("<{name}>"))?.1.split_once("</")?.0);
    match (request.status(), field("Code"), field("Message")) {
        (_, Some(code), Some(message)) => format!("{} ({code})", message.trim_end_matches('.')),
        (Some(status), ..) => format!("the store answered {status}"),
        (None, ..) => format!("the store does not answer ({})", root_cause(error)),
    }
}
