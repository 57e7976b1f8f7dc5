//! Tells whose budget a request spends.

use std::borrow::Cow;
use std::hash::{BuildHasher, RandomState};

use http::header::AUTHORIZATION;
use reqwest::Request;

/// Names the budget that a request spends, in place of the credential found in it.
///
/// Use it when several tokens share one budget, when one token has a budget for each route, or when the credential
/// is somewhere that the pacer does not look.
///
/// ```
/// # fn example(client: reqwest_middleware::ClientWithMiddleware) {
/// use paceline_pacer::Account;
///
/// let search = client.get("https://api.example.com/search").with_extension(Account::new("search"));
/// # }
/// ```
#[derive(Clone)]
pub struct Account(Cow<'static, str>);

impl Account {
    /// Requests to one origin share a queue when their accounts have the same name.
    pub fn new(name: impl Into<Cow<'static, str>>) -> Self {
        Self(name.into())
    }
}

/// A keyed hash of the origin and credential, so that the pacer keeps no secret.
pub(crate) fn fingerprint(hasher: &RandomState, request: &Request, account: Option<&Account>) -> u64 {
    let url = request.url();
    // A sum does not depend on the order of the headers.
    let mut sum = hasher.hash_one((url.scheme(), url.authority()));
    let mut add = |secret: &[u8]| sum = sum.wrapping_add(hasher.hash_one(secret));
    if let Some(Account(name)) = account {
        add(name.as_bytes());
        return sum;
    }
    for (name, value) in request.headers() {
        let text = str::from_utf8(value.as_bytes()).unwrap_or_default();
        if name == AUTHORIZATION && is_signed(text) {
            text.split([',', ' ']).filter(|part| names_signer(part)).for_each(|part| add(part.as_bytes()));
        } else if name == AUTHORIZATION || names_credential(name.as_str()) || names_vendor_token(name.as_str()) {
            add(value.as_bytes());
        }
    }
    for (name, value) in url.query().unwrap_or_default().split('&').filter_map(|pair| pair.split_once('=')) {
        if names_credential(name) {
            add(value.as_bytes());
        }
    }
    sum
}

/// Page tokens and idempotency keys must not match: a queue for each request would pace nothing. For the same
/// reason a bare `key` or `token` does not.
fn names_credential(name: &str) -> bool {
    let Some(rest) = ["key", "token"].iter().find_map(|word| strip_word(name, word)) else {
        return false;
    };
    ["api", "access", "auth", "private", "subscription", "secret", "app", "application"]
        .iter()
        .any(|word| strip_word(rest, word).is_some())
}

/// In a header, as in `X-Vault-Token`, a token is a credential unless it is of a kind that changes with each request.
fn names_vendor_token(header: &str) -> bool {
    const PASSING: [&str; 10] =
        ["csrf", "xsrf", "page", "continuation", "next", "sync", "idempotency", "request", "lock", "captcha"];
    strip_word(header, "token").is_some_and(|rest| !PASSING.iter().any(|word| rest.contains(word)))
}

fn strip_word<'a>(name: &'a str, word: &str) -> Option<&'a str> {
    let (rest, end) = name.split_at_checked(name.len().checked_sub(word.len())?)?;
    end.eq_ignore_ascii_case(word).then(|| rest.trim_end_matches(['-', '_']))
}

/// AWS, OAuth 1 and Digest sign each request, so only part of the header stays the same.
fn is_signed(authorization: &str) -> bool {
    authorization.contains(',') && ["ignature=", "nonce="].iter().any(|mark| authorization.contains(mark))
}

fn names_signer(part: &str) -> bool {
    part.split_once('=').is_some_and(|(name, _)| {
        ["credential", "key", "token", "username", "id"].iter().any(|word| strip_word(name, word).is_some())
    })
}
