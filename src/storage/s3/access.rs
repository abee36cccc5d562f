//! Credentials, region and endpoints, from the usual variables and files.
//!
//! AWS's default chains end at the instance metadata service. These do not, unless the job asks for it.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use aws_config::environment::{EnvironmentVariableCredentialsProvider, EnvironmentVariableRegionProvider};
use aws_config::meta::credentials::CredentialsProviderChain;
use aws_config::meta::region::RegionProviderChain;
use aws_config::profile::{ProfileFileCredentialsProvider, ProfileFileRegionProvider};
use aws_config::provider_config::ProviderConfig;
use aws_config::sts::AssumeRoleProvider;
use aws_config::web_identity_token::WebIdentityTokenCredentialsProvider;
use aws_config::{BehaviorVersion, Region, ecs, imds};
use aws_credential_types::Credentials;
use aws_credential_types::credential_fn::provide_credentials_fn;
use aws_credential_types::provider::error::CredentialsError;
use aws_credential_types::provider::{ProvideCredentials, SharedCredentialsProvider};
use aws_runtime::env_config::EnvConfigValue;
use aws_runtime::env_config::section::EnvConfigSections;
use aws_smithy_runtime_api::client::http::{SharedHttpClient, SharedHttpConnector, http_client_fn};
use object_store::aws::{AwsCredential, AwsCredentialProvider};
use object_store::client::{HttpClient, HttpConnector};

use super::transport::{Connector, ForAws, client_options, wait};
use crate::job::CloudOptions;
use crate::run::{Error, Result, address, root_cause};

pub struct Access {
    pub credentials: AwsCredentialProvider,
    pub region: String,
    pub http: HttpClient,
    settings: Settings,
}

/// The job's options and the profiles of the AWS files.
struct Settings {
    options: CloudOptions,
    profiles: Option<EnvConfigSections>,
}

fn read_profiles(selected: Option<String>) -> Option<EnvConfigSections> {
    let (disk, variables, files) = Default::default();
    wait(aws_config::profile::load(&disk, &variables, &files, selected.map(Into::into))).ok()
}

/// The profiles in this user's AWS files.
pub fn profile_names() -> Vec<String> {
    let mut names: Vec<String> = read_profiles(None).iter().flat_map(|all| all.profiles()).map(String::from).collect();
    names.sort();
    names
}

impl Settings {
    /// The endpoint of a service, unless it is AWS's own. The job's stands for every service that has none of its own.
    fn endpoint(&self, service: &str) -> Option<String> {
        let has_own =
            service != "s3" && std::env::var_os(format!("AWS_ENDPOINT_URL_{}", service.to_uppercase())).is_some();
        let setting = EnvConfigValue::new().env("AWS_ENDPOINT_URL").profile("endpoint_url").service_id(service);
        let configured = setting.load(&Default::default(), self.profiles.as_ref()).map(|(url, _)| url.into_owned());
        self.options.endpoint.clone().filter(|_| !has_own).or(configured)
    }
}

impl Access {
    pub fn find(options: &CloudOptions) -> Result<Self> {
        let http =
            Connector.connect(&client_options(options)).map_err(|cause| Error::NoCredentials(root_cause(&cause)))?;
        let settings = Settings { options: options.clone(), profiles: read_profiles(options.profile.clone()) };
        // Passing over one that is misspelled would send the rows to AWS.
        for endpoint in ["s3", "sts", "glue"].into_iter().filter_map(|service| settings.endpoint(service)) {
            let wrong =
                |reason| Error::Usage(format!("the endpoint in the AWS variables or files is not valid: {reason}"));
            address::check_endpoint(&endpoint).map_err(wrong)?;
        }
        let connector = SharedHttpConnector::new(ForAws(http.clone()));
        let (region, provider) = wait(resolve(&settings, http_client_fn(move |_, _| connector.clone())));
        let credentials = Arc::new(Renewing { provider, held: Default::default() });
        wait(credentials.current()).map_err(|cause| {
            let profile = settings.profiles.as_ref().map_or("default", |profiles| profiles.selected_profile());
            let file = |variable, usual: &str| std::env::var(variable).unwrap_or(format!("~/.aws/{usual}"));
            let files =
                [file("AWS_SHARED_CREDENTIALS_FILE", "credentials"), file("AWS_CONFIG_FILE", "config")].join(" and ");
            let variables = "the variables AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, AWS_WEB_IDENTITY_TOKEN_FILE, ";
            let variables = if options.profile.is_some() { "" } else { variables };
            let instance = if options.instance_credentials { ", or the instance's metadata service" } else { "" };
            Error::NoCredentials(match cause {
                CredentialsError::CredentialsNotLoaded(_) => {
                    format!("none is in {variables}the profile '{profile}' of {files}{instance}")
                }
                cause => root_cause(&cause),
            })
        })?;
        Ok(Self { credentials, region: region.to_string(), http, settings })
    }

    pub fn endpoint(&self, service: &str) -> Option<String> {
        self.settings.endpoint(service)
    }
}

async fn resolve(settings: &Settings, http: SharedHttpClient) -> (Region, SharedCredentialsProvider) {
    let options = &settings.options;
    let config = ProviderConfig::without_region().with_http_client(http.clone());
    let (mut region_of_profile, mut of_profile) =
        (ProfileFileRegionProvider::builder(), ProfileFileCredentialsProvider::builder());
    if let Some(name) = &options.profile {
        (region_of_profile, of_profile) = (region_of_profile.profile_name(name), of_profile.profile_name(name));
    }
    let regions = RegionProviderChain::first_try(options.region.clone().map(Region::new))
        .or_else(EnvironmentVariableRegionProvider::new())
        .or_else(region_of_profile.configure(&config).build());
    let region = regions.region().await.unwrap_or(Region::from_static("us-east-1"));
    let config = config.with_region(Some(region.clone()));
    for source in ["Ec2InstanceMetadata", "EcsContainer"].into_iter().filter(|_| !options.instance_credentials) {
        let refuse = || async {
            Err(CredentialsError::invalid_configuration("the profile needs instance credentials, which are off"))
        };
        of_profile = of_profile.with_custom_provider(source, provide_credentials_fn(refuse));
    }
    let of_profile = of_profile.configure(&config).build();
    let mut chain = match options.profile {
        Some(_) => CredentialsProviderChain::first_try("Profile", of_profile),
        None => CredentialsProviderChain::first_try("Variables", EnvironmentVariableCredentialsProvider::new())
            .or_else("Profile", of_profile)
            .or_else("Web identity", WebIdentityTokenCredentialsProvider::builder().configure(&config).build()),
    };
    if options.instance_credentials {
        chain = chain
            .or_else("Container", ecs::EcsCredentialsProvider::builder().configure(&config).build())
            .or_else("Instance", imds::credentials::ImdsCredentialsProvider::builder().configure(&config).build());
    }
    let Some(role) = &options.role_arn else { return (region, SharedCredentialsProvider::new(chain)) };
    let mut sts = aws_config::defaults(BehaviorVersion::latest())
        .http_client(http)
        .region(region.clone())
        .credentials_provider(chain);
    if let Some(endpoint) = settings.endpoint("sts") {
        sts = sts.endpoint_url(endpoint);
    }
    let session = options.role_session_name.as_deref().unwrap_or(env!("CARGO_PKG_NAME"));
    let mut assumed = AssumeRoleProvider::builder(role).session_name(session).configure(&sts.load().await);
    if let Some(id) = &options.external_id {
        assumed = assumed.external_id(id);
    }
    (region, SharedCredentialsProvider::new(assumed.build().await))
}

/// Credentials that are fetched again before they expire, since a job may outlast a role's session.
#[derive(Debug)]
struct Renewing {
    provider: SharedCredentialsProvider,
    held: tokio::sync::Mutex<Option<Credentials>>,
}

impl Renewing {
    async fn current(&self) -> Result<Credentials, CredentialsError> {
        let (mut held, soon) = (self.held.lock().await, SystemTime::now() + Duration::from_secs(300));
        match held.clone().filter(|held| held.expiry().is_none_or(|expiry| expiry > soon)) {
            Some(fresh) => Ok(fresh),
            None => Ok(held.insert(self.provider.provide_credentials().await?).clone()),
        }
    }
}

#[async_trait::async_trait]
impl object_store::CredentialProvider for Renewing {
    type Credential = AwsCredential;

    async fn get_credential(&self) -> object_store::Result<Arc<AwsCredential>> {
        let found =
            self.current().await.map_err(|cause| object_store::Error::Generic { store: "S3", source: cause.into() })?;
        let (key_id, secret_key) = (found.access_key_id().into(), found.secret_access_key().into());
        Ok(Arc::new(AwsCredential { key_id, secret_key, token: found.session_token().map(String::from) }))
    }
}
