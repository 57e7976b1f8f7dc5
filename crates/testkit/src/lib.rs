//! Private Redis, PostgreSQL and nginx servers for tests.
