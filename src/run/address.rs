//! A source or a destination is held as a path, even where it is a URL. These functions work on both.

use std::path::{Path, PathBuf};

/// Parts of the names of parameters and options that hold credentials.
const SECRET_PARTS: [&str; 7] = ["passw", "pwd", "token", "jwt", "secret", "credential", "headers"];
/// These count only at the end, so that `keyword` and `author` stay in a saved job.
const SECRET_ENDINGS: [&str; 8] = ["key", "keyid", "key_id", "sig", "signature", "auth", "authorization", "pass"];

/// The scheme in small letters and what follows its `://`, if it is a URL. GDAL's `WFS:` may come before it.
pub fn split(path: &Path) -> Option<(String, &str)> {
    let (scheme, rest) = path.to_str()?.split_once("://")?;
    let is_scheme =
        scheme.len() > 1 && scheme.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+:".contains(&byte));
    is_scheme.then(|| (scheme.to_ascii_lowercase(), rest))
}

pub fn is_url(path: &Path) -> bool {
    split(path).is_some()
}

pub fn is_database(path: &Path) -> bool {
    split(path).is_some_and(|(scheme, _)| scheme.starts_with("postgres"))
}

/// The bucket and the key of an `s3://` URL.
pub fn in_bucket(path: &Path) -> Option<(&str, &str)> {
    let (_, rest) = split(path).filter(|(scheme, _)| scheme == "s3" || scheme == "s3a")?;
    let (bucket, key) = rest.split_once('/').unwrap_or((rest, ""));
    Some((bucket, key.trim_matches('/')))
}

/// `folder` with a relative path, whose parts are separated by `/`.
pub fn join(folder: &Path, relative: &str) -> PathBuf {
    match is_url(folder) {
        _ if relative.is_empty() => folder.into(),
        true => format!("{}/{relative}", folder.to_string_lossy().trim_end_matches('/')).into(),
        false => relative.split('/').fold(folder.into(), |path: PathBuf, part| path.join(part)),
    }
}

/// The way back from [`join`].
pub fn relative(path: &Path, folder: &Path) -> String {
    let parts = path.strip_prefix(folder).unwrap_or(path).iter();
    parts.map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/")
}

pub(crate) fn check_endpoint(text: &str) -> Result<(), String> {
    let is_plain =
        |url: url::Url| url.scheme().starts_with("http") && url.username().is_empty() && url.query().is_none();
    let is_valid = url::Url::parse(text).is_ok_and(is_plain);
    is_valid.then_some(()).ok_or("use an address such as https://minio.example:9000".into())
}

pub fn is_secret(name: &str) -> bool {
    let name = name.to_lowercase();
    SECRET_PARTS.iter().any(|part| name.contains(part)) || SECRET_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

/// The address as it may be shown, logged and stored: without a password, and without parameters such as a token.
pub fn without_secrets(path: &Path) -> PathBuf {
    let Some((scheme, rest)) = split(path) else {
        // Other ways to name a database are refused, and their text must not be repeated.
        let text = path.to_string_lossy().to_lowercase();
        let is_database = ["pg:", "postgres:", "postgresql:"].iter().any(|start| text.starts_with(start));
        return if is_database || text.contains(" password=") { "PG:".into() } else { path.into() };
    };
    // People paste passwords unescaped, so one may hold any character. Digits up to a path are a port.
    let is_database = is_database(path);
    let is_port = |text: &str| {
        let port = text.split(['/', '?', ',']).next().filter(|_| !is_database || text.contains('?'));
        port.is_some_and(|port| port.len() < text.len() && port.parse::<u16>().is_ok())
    };
    let login = rest.rsplit_once('@').map(|(login, place)| (login.split_once(':').unwrap_or((login, "")), place));
    let rest = match login {
        // Elsewhere the user's name may itself be the key.
        Some(((user, password), place)) if !user.contains(['/', '[', '?']) && !is_port(password) => {
            if is_database {
                format!("{user}@{place}")
            } else {
                place.into()
            }
        }
        _ => rest.into(),
    };
    let (place, query) = rest.split_once('?').filter(|_| in_bucket(path).is_none()).unwrap_or((&rest, ""));
    // What has no name of its own after a secret is the rest of it.
    let mut hides = false;
    let is_kept = |pair: &&str| {
        hides = pair.split_once('=').map_or(hides, |(name, _)| is_secret(name));
        !hides && !pair.is_empty()
    };
    let kept: Vec<&str> = query.split('&').filter(is_kept).collect();
    format!("{scheme}://{place}{}{}", if kept.is_empty() { "" } else { "?" }, kept.join("&")).into()
}

/// [`without_secrets`], as text.
pub fn shown(path: &Path) -> String {
    without_secrets(path).display().to_string()
}

/// Another program's message, with the secrets taken out of the URLs in it.
pub fn scrubbed(message: &str) -> String {
    let word = |word: &str| {
        word.find("http").map_or(word.into(), |at| word[..at].to_string() + &shown(Path::new(&word[at..])))
    };
    message.split(' ').map(word).collect::<Vec<_>>().join(" ")
}

/// What to call it: its file, folder, database or service.
pub fn name(path: &Path) -> String {
    let plain = without_secrets(path);
    let Some((_, rest)) = split(&plain) else {
        return path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into();
    };
    let is_telling = |part: &&str| {
        let general =
            ["", "featureserver", "mapserver", "query", "collections", "items"].contains(&part.to_lowercase().as_str());
        in_bucket(path).is_some() && !part.is_empty() || !general && part.parse::<u32>().is_err()
    };
    let last = rest.split('?').next().unwrap_or(rest).rsplit('/').find(is_telling).unwrap_or(rest);
    percent_encoding::percent_decode_str(last).decode_utf8_lossy().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_password_or_token_is_shown_however_it_is_spelled() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..500 {
            let password: String = (0..random.usize(1..9))
                .map(|_| random.choice("Zq/?#@:&=%7".chars().collect::<Vec<_>>()).unwrap())
                .collect();
            let url = format!("postgresql://ana:Z{password}@db:5432/gis?sslmode=require&password=Z");
            assert_eq!(shown(Path::new(&url)), "postgresql://ana@db:5432/gis?sslmode=require", "{url}");
        }
        for secret in
            ["postgresql://ana:12/Z@db/gis", "s3://id:a/Z@b/a", "http://Z@h/a?jwt=a&Z", "pg:host=h password=Z"]
        {
            assert!(!shown(Path::new(secret)).contains('Z'), "{secret}");
        }
        assert_eq!(scrubbed("see 'https://h/a?f=json&token=Z' now"), "see 'https://h/a?f=json now");
        for plain in [
            "https://h/items?author=a&keyword=b&designation=c",
            "postgresql://db:5432/gis?user=ana@home",
            "s3://b/a?token=1",
            "/data/a:b@c?key=1",
        ] {
            assert_eq!(shown(Path::new(plain)), plain);
        }
    }

    #[test]
    fn a_service_is_named_after_what_it_holds() {
        assert_eq!(name(Path::new("https://h/rest/services/Main%20roads/FeatureServer/0?token=Z")), "Main roads");
        assert_eq!(join(Path::new("s3://b/data/"), "k=1/a.parquet").to_str(), Some("s3://b/data/k=1/a.parquet"));
    }
}
