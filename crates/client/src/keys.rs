//! The keys of the caller's own workspace.

use paceline_api::{Key, KeyList, MintedKey, NewKey, Rotation};
use reqwest::Method;

use crate::{Client, Error};

impl Client {
    /// The workspace's keys, without their secrets.
    pub async fn keys(&self) -> Result<Vec<Key>, Error> {
        Ok(self.transport.call(Method::GET, &["v1", "keys"])?.read::<KeyList>().await?.keys)
    }

    /// Mints a key within the caller's own scopes. The secret is shown only this once.
    pub async fn create_key(&self, key: &NewKey) -> Result<MintedKey, Error> {
        self.transport.call(Method::POST, &["v1", "keys"])?.json(key).read().await
    }

    /// Gives a key a new secret. It keeps its id and its budget.
    pub async fn rotate_key(&self, id: &str, rotation: Rotation) -> Result<MintedKey, Error> {
        self.transport.call(Method::POST, &["v1", "keys", id, "rotate"])?.json(&rotation).read().await
    }

    /// Revokes a key for good.
    pub async fn revoke_key(&self, id: &str) -> Result<(), Error> {
        self.transport.call(Method::DELETE, &["v1", "keys", id])?.done().await
    }
}
