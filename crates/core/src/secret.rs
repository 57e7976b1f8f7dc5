use paceline_sql::{FromValue, ToValue, Value};
use rand::distr::{Alphanumeric, SampleString};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

/// 190 random bits.
const RANDOM_CHARS: usize = 32;

pub(crate) fn generate(prefix: &str) -> String {
    format!("{prefix}{}", Alphanumeric.sample_string(&mut rand::rng(), RANDOM_CHARS))
}

/// All that is stored of a secret. Secrets are random and long, so a fast hash is enough.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct SecretHash([u8; 32]);

impl SecretHash {
    pub fn of(secret: impl AsRef<[u8]>) -> Self {
        Self(Sha256::digest(secret).into())
    }

    pub(crate) fn matches(&self, secret: &[u8]) -> bool {
        self.0.ct_eq(&Self::of(secret).0).into()
    }

    /// A hash that is only good while this one is in force.
    pub(crate) fn bind(&self, secret: &[u8]) -> Self {
        Self(Sha256::new().chain_update(self.0).chain_update(secret).finalize().into())
    }
}

impl ToValue for SecretHash {
    fn to_value(&self) -> Value<'_> {
        Value::Blob(&self.0)
    }
}

impl FromValue<'_> for SecretHash {
    fn from_value(value: Value<'_>) -> Option<Self> {
        FromValue::from_value(value).map(Self)
    }
}
