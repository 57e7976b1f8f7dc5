//! Why a call failed.

use std::time::Duration;

use paceline_api::{ApiError, ErrorCode};

/// Why a call failed, after the pacer's retries.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The server refused the call, and said why.
    #[error("{} ({})", .0.message, .0.error)]
    Api(Box<ApiError>),
    /// The key's budget is spent, and the pacer may not wait for it any longer. Nothing was written.
    #[error("the key's budget is spent; try again {}", when(*.wait))]
    RateLimited {
        /// The time until a request may go, if known.
        wait: Option<Duration>,
    },
    /// No whole answer came. Unless the connection never opened, the server may have done the work.
    #[error("no answer from {origin}")]
    Transport {
        /// The server's scheme, host and port.
        origin: String,
        /// What broke.
        source: reqwest_middleware::Error,
    },
    /// The answer is not one of this API's: it comes from a proxy, or from some other server.
    #[error("{origin} did not answer as a paceline server does (status {status}): {detail}")]
    Unexpected {
        /// The server's scheme, host and port.
        origin: String,
        /// The answer's HTTP status.
        status: u16,
        /// What is wrong with it.
        detail: String,
    },
    /// An argument cannot be put in a request. Nothing was sent.
    #[error("{0}")]
    Invalid(String),
}

impl Error {
    /// Whether the same call could succeed later, with nothing changed.
    ///
    /// A create that failed in this way may yet have been stored. Give links an `external_id` to repeat it safely.
    pub fn is_retryable(&self) -> bool {
        match self {
            Self::Api(refusal) => {
                matches!(refusal.error, ErrorCode::Timeout | ErrorCode::Internal | ErrorCode::Unavailable)
            }
            Self::RateLimited { .. } | Self::Transport { .. } => true,
            Self::Unexpected { status, .. } => matches!(status, 408 | 500 | 502..=504),
            Self::Invalid(_) => false,
        }
    }

    /// The API's code for the refusal.
    pub fn code(&self) -> Option<ErrorCode> {
        match self {
            Self::Api(refusal) => Some(refusal.error),
            Self::RateLimited { .. } => Some(ErrorCode::RateLimit),
            _ => None,
        }
    }
}

fn when(wait: Option<Duration>) -> String {
    wait.map_or_else(|| "in a minute".into(), |wait| format!("in {} s", wait.as_secs_f64().ceil()))
}
