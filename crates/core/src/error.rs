use paceline_api::ApiError;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The request broke a rule. Nothing was written.
    #[error(transparent)]
    Refused(#[from] ApiError),
    #[error(transparent)]
    Storage(#[from] paceline_sql::Error),
}

/// For stored JSON that cannot be read or written, which is no caller's fault.
pub(crate) fn corrupt(error: serde_json::Error) -> paceline_sql::Error {
    paceline_sql::Error::Fault(format!("stored JSON is damaged: {error}"))
}
