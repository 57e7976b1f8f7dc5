//! Call any rate-limited API at full speed without being refused.
