pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure, sorted by what the caller can say about its write.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// Nothing was written, and a later try may work: the database is down, full or overloaded.
    #[error("{0}")]
    Unavailable(String),
    /// The commit was sent and never confirmed.
    #[error("the commit was not confirmed: {0}")]
    Unconfirmed(String),
    /// Nothing was written, and trying again will not help.
    #[error("{0}")]
    Fault(String),
}

impl Error {
    /// Names the database, for a failure that ends the program.
    pub fn opening(self, database: impl std::fmt::Display) -> Self {
        Self::Fault(format!("cannot use {database}: {self}"))
    }
}
