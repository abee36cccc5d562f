//! Connecting as `psql` would: the URL first, then the `PG` variables and the password file.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use postgres::config::{Host, SslMode};
use postgres::{Client, Config};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{CryptoProvider, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::run::root_cause;

/// The session can change nothing, and prints values the same way on every server.
const SESSION: &str = "SET default_transaction_read_only = on; SET extra_float_digits = 3; SET DateStyle = ISO; SET IntervalStyle = iso_8601";

pub fn explain(error: &postgres::Error) -> String {
    error.as_db_error().map_or_else(|| root_cause(error), |said| said.message().into())
}

pub fn connect(url: &str) -> Result<Client, String> {
    let variable =
        |name: &str| std::env::var(format!("PG{}", name.to_uppercase())).ok().filter(|value| !value.is_empty());
    let (place, query) = url.split_once('?').unwrap_or((url, ""));
    // The library knows only the modes that check no certificate, and always talks in UTF-8 and without GSSAPI.
    let is_ours = |pair: &&str| {
        ["sslmode=", "sslrootcert=", "client_encoding=", "gssencmode=disable"].iter().any(|name| pair.starts_with(name))
    };
    let (tls, others): (Vec<&str>, Vec<&str>) = query.split('&').partition(is_ours);
    if let Some(name) = ["sslcert", "sslkey", "service", "passfile", "gssencmode"]
        .iter()
        .find(|name| others.iter().any(|pair| pair.starts_with(&format!("{name}="))))
    {
        return Err(format!("the parameter {name} is not supported"));
    }
    let setting = |name: &str| {
        let own = tls.iter().find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='));
        own.map(|value| percent_encoding::percent_decode_str(value).decode_utf8_lossy().into())
            .or_else(|| variable(name))
    };
    // Its message could quote a part of the password.
    let unreadable = |_| "the address cannot be read; write it as postgresql://user@host:port/database, and escape any @ ? / in a password as %40 %3F %2F";
    let mut config: Config =
        format!("{place}?{}", others.join("&")).trim_end_matches('?').parse().map_err(unreadable)?;
    if config.get_hosts().is_empty() {
        config.host(&variable("host").unwrap_or("localhost".into()));
        variable("port")
            .and_then(|port| port.parse().ok())
            .filter(|_| config.get_ports().is_empty())
            .map(|port| config.port(port));
    }
    variable("user").filter(|_| config.get_user().is_none()).map(|user| config.user(&user));
    variable("database").filter(|_| config.get_dbname().is_none()).map(|name| config.dbname(&name));
    variable("password")
        .or_else(|| filed_password(&config))
        .filter(|_| config.get_password().is_none())
        .map(|password| config.password(password));
    if config.get_connect_timeout().is_none() {
        config.connect_timeout(Duration::from_secs(20));
    }
    let (mode, verifies) = match setting("sslmode").as_deref() {
        Some("disable") => (SslMode::Disable, false),
        None | Some("allow" | "prefer") => (SslMode::Prefer, false),
        Some("require") => (SslMode::Require, setting("sslrootcert").is_some()),
        Some("verify-ca" | "verify-full") => (SslMode::Require, true),
        Some(other) => return Err(format!("'{other}' is not an sslmode")),
    };
    let tls = tls_config(verifies, setting("sslrootcert").filter(|file| file != "system"))
        .map_err(|cause| format!("sslrootcert: {cause}"))?;
    let connected = config.ssl_mode(mode).application_name(env!("CARGO_PKG_NAME")).connect(MakeRustlsConnect::new(tls));
    connected.and_then(|mut client| client.batch_execute(SESSION).map(|()| client)).map_err(|cause| {
        match explain(&cause) {
            words if words == "password missing" => {
                "it needs a password: in the address, in PGPASSWORD or in the password file".into()
            }
            words => words,
        }
    })
}

/// The first line of the password file, `host:port:database:user:password`, that matches.
fn filed_password(config: &Config) -> Option<String> {
    let folders = directories::BaseDirs::new()?;
    let usual = if cfg!(windows) {
        folders.config_dir().join("postgresql/pgpass.conf")
    } else {
        folders.home_dir().join(".pgpass")
    };
    let text = std::fs::read_to_string(std::env::var_os("PGPASSFILE").map_or(usual, PathBuf::from)).ok()?;
    let host = config.get_hosts().iter().find_map(|host| match host {
        Host::Tcp(name) => Some(name.as_str()),
        #[cfg(unix)]
        Host::Unix(_) => None,
    });
    let (port, user) = (config.get_ports().first().unwrap_or(&5432).to_string(), config.get_user().unwrap_or_default());
    let wanted = [host.unwrap_or("localhost"), &port, config.get_dbname().unwrap_or(user), user];
    text.lines().find_map(|line| {
        let (mut fields, mut characters) = (vec![String::new()], line.chars());
        while let Some(character) = characters.next() {
            match character {
                ':' if fields.len() < 5 => fields.push(String::new()),
                '\\' => fields.last_mut()?.extend(characters.next()),
                other => fields.last_mut()?.push(other),
            }
        }
        let matches = fields.iter().zip(wanted).all(|(field, wanted)| field == "*" || field == wanted);
        fields.get(4).filter(|_| matches).cloned()
    })
}

fn tls_config(verifies: bool, roots: Option<String>) -> Result<ClientConfig, Box<dyn std::error::Error>> {
    let provider = crate::run::choose_tls();
    let builder = ClientConfig::builder_with_provider(provider.clone()).with_safe_default_protocol_versions()?;
    let builder = match roots {
        _ if !verifies => builder.dangerous().with_custom_certificate_verifier(Arc::new(AnyCertificate(provider))),
        None => rustls_platform_verifier::BuilderVerifierExt::with_platform_verifier(builder)?,
        Some(file) => {
            let mut trusted = RootCertStore::empty();
            trusted.add_parsable_certificates(CertificateDer::pem_file_iter(file)?.collect::<Result<Vec<_>, _>>()?);
            builder.with_root_certificates(trusted)
        }
    };
    Ok(builder.with_no_client_auth())
}

/// PostgreSQL's modes `prefer` and `require` encrypt without asking who the server is, and most servers' certificates
/// would not pass.
#[derive(Debug)]
struct AnyCertificate(Arc<CryptoProvider>);

type Signed = Result<HandshakeSignatureValid, rustls::Error>;

impl ServerCertVerifier for AnyCertificate {
    fn verify_server_cert(
        &self,
        _: &CertificateDer,
        _: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Signed {
        verify_tls12_signature(message, certificate, signed, &self.0.signature_verification_algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Signed {
        verify_tls13_signature(message, certificate, signed, &self.0.signature_verification_algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.signature_verification_algorithms.supported_schemes()
    }
}
