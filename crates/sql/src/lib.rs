//! One transaction handle over SQLite and PostgreSQL.
