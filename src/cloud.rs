//! What a front needs for setting up S3, apart from jobs.

use std::path::Path;

use crate::job::CloudOptions;
use crate::run::{Error, Result, address};

/// The profiles in this user's AWS files.
pub fn profile_names() -> Vec<String> {
    #[cfg(feature = "cloud")]
    return crate::storage::s3::profile_names();
    #[cfg(not(feature = "cloud"))]
    Vec::new()
}

/// Proves that a destination in a bucket can be listed and written to, and says whether datasets there can be added to.
pub fn test_connection(destination: &Path, options: &CloudOptions) -> Result<bool> {
    if address::in_bucket(destination).is_none() {
        return Err(Error::Usage("the destination must be an address such as s3://bucket/folder".into()));
    }
    let store = crate::storage::store_of(destination, options)?;
    // A folder that is not there proves as much as the destination, which may hold a million files.
    store.contents(&address::join(destination, "_connection_test"))?;
    store.takes_turns(destination)
}
