//! The text rewrites listed in the crate's documentation.

pub(crate) fn query_for_sqlite(sql: &str) -> String {
    // SQLite would number `$2, $1` by first appearance, and swap the values.
    const REWRITES: [(&str, &str); 6] = [
        ("= ANY($", "= ($"),
        ("$", "?"),
        (" FOR UPDATE SKIP LOCKED", ""),
        (" FOR UPDATE", ""),
        ("GREATEST(", "MAX("),
        ("LEAST(", "MIN("),
    ];
    rewrite(sql, &REWRITES)
}

pub(crate) fn schema_for_postgres(sql: &str) -> String {
    const REWRITES: [(&str, &str); 4] =
        [(" INTEGER", " BIGINT"), (" TEXT", " TEXT COLLATE \"C\""), (" BLOB", " BYTEA"), (" WITHOUT ROWID", "")];
    rewrite(sql, &REWRITES)
}

fn rewrite(sql: &str, rewrites: &[(&str, &str)]) -> String {
    rewrites.iter().fold(sql.to_owned(), |sql, (from, to)| sql.replace(from, to))
}

/// `head VALUES ($1, $2), ($3, $4) tail`.
pub(crate) fn insert_statement(head: &str, tail: &str, rows: usize, columns: usize) -> String {
    let row =
        |row: usize| (1..=columns).map(|column| format!("${}", row * columns + column)).collect::<Vec<_>>().join(", ");
    format!("{head} VALUES ({}) {tail}", (0..rows).map(row).collect::<Vec<_>>().join("), ("))
}
