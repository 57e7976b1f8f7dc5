//! Exact rate limiting with a quota per call, in memory or on Redis.
