//! MinIO or moto with one bucket, seen by requests of the test's own.

use std::process::Command;

use object_store::ClientOptions;
use object_store::aws::{AwsAuthorizer, AwsCredential};
use object_store::client::{HttpClient, HttpConnector, ReqwestConnector};
use serde_json::Value;

use super::servers::{Running, start};
use super::{Desk, Table};

pub const KEY: &str = "dummy-key";
pub const SECRET: &str = "dummy-secret";

pub struct Aws {
    pub port: u16,
    client: HttpClient,
    runtime: tokio::runtime::Runtime,
    _server: Running,
    folder: tempfile::TempDir,
}

impl Aws {
    /// MinIO, where it is installed.
    pub fn store() -> (Self, Desk) {
        if Command::new("minio").arg("--version").output().is_err() {
            return Self::moto();
        }
        Self::new(|port, folder| {
            let mut minio = Command::new("minio");
            minio.args(["server", "--quiet", "--address", &format!("127.0.0.1:{port}")]).arg(folder.join("data"));
            minio.envs([("MINIO_ROOT_USER", KEY), ("MINIO_ROOT_PASSWORD", SECRET)]).env("HOME", folder);
            minio.envs(["MINIO_UPDATE", "MINIO_BROWSER", "MINIO_CALLHOME_ENABLE"].map(|name| (name, "off")));
            minio
        })
    }

    /// S3, Glue and STS.
    pub fn moto() -> (Self, Desk) {
        Self::new(|port, _| {
            let mut moto = Command::new("moto_server");
            moto.args(["--host", "127.0.0.1", "--port", &port.to_string()]).env("AWS_EC2_METADATA_DISABLED", "true");
            moto
        })
    }

    fn new(command: impl Fn(u16, &std::path::Path) -> Command) -> (Self, Desk) {
        #[expect(deprecated)]
        let _already_chosen = rustls::crypto::ring::default_provider().install_default();
        let folder = tempfile::tempdir().unwrap();
        let (_server, port) = start(|port| command(port, folder.path()));
        // A proxy that is set but excludes everything keeps the user's own out of it.
        let options = ClientOptions::new().with_proxy_url("http://127.0.0.1:1").with_proxy_excludes("127.0.0.1");
        let client = ReqwestConnector::default().connect(&options.with_allow_http(true)).unwrap();
        let aws = Self { port, client, runtime: tokio::runtime::Runtime::new().unwrap(), _server, folder };
        let is_ready = |_| (aws.request("PUT", "/maps", None, b"").0 == 200, std::thread::sleep(PAUSE)).0;
        assert!((0..600).any(is_ready), "the bucket cannot be made");
        let mut desk = Desk::new();
        desk.variables = vec![
            ("XDG_CACHE_HOME", aws.folder.path().join("cache").display().to_string()),
            ("AWS_ENDPOINT_URL", format!("http://127.0.0.1:{port}")),
            ("AWS_ACCESS_KEY_ID", KEY.into()),
            ("AWS_SECRET_ACCESS_KEY", SECRET.into()),
        ];
        (aws, desk)
    }

    fn request(&self, method: &str, path: &str, glue_action: Option<&str>, body: &[u8]) -> (u16, Vec<u8>) {
        let mut request = http::Request::builder().method(method).uri(format!("http://127.0.0.1:{}{path}", self.port));
        if let Some(action) = glue_action {
            request = request.header("x-amz-target", format!("AWSGlue.{action}"));
            request = request.header("content-type", "application/x-amz-json-1.1");
        }
        let mut request = request.body(body.to_vec().into()).unwrap();
        let credential = AwsCredential { key_id: KEY.into(), secret_key: SECRET.into(), token: None };
        let service = if glue_action.is_some() { "glue" } else { "s3" };
        AwsAuthorizer::new(&credential, service, "us-east-1").try_authorize(&mut request, None).unwrap();
        self.runtime.block_on(async {
            let answer = self.client.execute(request).await.unwrap();
            (answer.status().as_u16(), answer.into_body().bytes().await.unwrap().into())
        })
    }

    pub fn glue(&self, action: &str, body: Value) -> Value {
        serde_json::from_slice(&self.request("POST", "/", Some(action), body.to_string().as_bytes()).1).unwrap()
    }

    pub fn put(&self, key: &str, bytes: &[u8]) {
        assert_eq!(self.request("PUT", &path_of(key), None, bytes).0, 200);
    }

    pub fn get(&self, key: &str) -> Vec<u8> {
        let (status, bytes) = self.request("GET", &path_of(key), None, b"");
        assert_eq!(status, 200, "{key}");
        bytes
    }

    fn listed(&self, query: &str) -> Vec<String> {
        let text = String::from_utf8(self.request("GET", &format!("/maps?{query}"), None, b"").1).unwrap();
        text.split("<Key>").skip(1).map(|rest| rest.split('<').next().unwrap().into()).collect()
    }

    /// The first thousand.
    pub fn keys(&self, prefix: &str) -> Vec<String> {
        self.listed(&format!("list-type=2&prefix={prefix}"))
    }

    pub fn unfinished_uploads(&self) -> Vec<String> {
        self.listed("uploads=")
    }

    /// A column of all Parquet objects under a prefix, as any reader would find it, sorted.
    pub fn column(&self, prefix: &str, name: &str) -> Vec<String> {
        let read = |key: &String| {
            let copy = self.folder.path().join("copy");
            std::fs::write(&copy, self.get(key)).unwrap();
            Table::read(&copy).column(name)
        };
        let mut values: Vec<_> =
            self.keys(prefix).iter().filter(|key| key.ends_with(".parquet")).flat_map(read).collect();
        values.sort();
        values
    }
}

const PAUSE: std::time::Duration = std::time::Duration::from_millis(50);

fn path_of(key: &str) -> String {
    format!("/maps/{}", key.replace('%', "%25").replace('=', "%3D"))
}
