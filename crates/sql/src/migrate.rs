use crate::connection::Connection;
use crate::{Error, Result, Tx, dialect, postgres, sqlite};

/// The scripts that take the schema from one format version to the next. The first migration makes version 1.
pub type Migration = &'static [&'static str];

/// Brings the schema up to date in one transaction.
pub(crate) fn run(connection: &mut Connection, migrations: &[Migration]) -> Result<()> {
    connection.begin()?;
    apply(connection, migrations).and_then(|()| connection.commit(&[])).inspect_err(|_| connection.rollback())
}

/// Brings the schema up to date in the open transaction.
pub(crate) fn apply(connection: &mut Connection, migrations: &[Migration]) -> Result<()> {
    take_turn(connection)?;
    let version = version(connection)?;
    refuse_newer(version, migrations)?;
    if version == migrations.len() {
        return Ok(());
    }
    let scripts = migrations[version..].concat().join("\n");
    match connection {
        Connection::Sqlite(sqlite) => sqlite.batch(&format!("{scripts}\n{}", sqlite::stamp(migrations.len()))),
        Connection::Postgres(postgres) => {
            let own_tables = if version == 0 { postgres::OWN_SCHEMA } else { "" };
            let stamp = format!("UPDATE format_version SET version = {}", migrations.len());
            postgres.batch(&format!("{own_tables}\n{}\n{stamp}", dialect::schema_for_postgres(&scripts)))
        }
    }
}

/// Nodes that start together take turns, and the later ones find nothing to do.
pub(crate) fn take_turn(connection: &mut Connection) -> Result<()> {
    Tx::new(connection).lock("migrations")
}

pub(crate) fn version(connection: &mut Connection) -> Result<usize> {
    let is_sqlite = matches!(connection, Connection::Sqlite(_));
    let mut tx = Tx::new(connection);
    if is_sqlite {
        tx.scalar("PRAGMA user_version", &[])
    } else if tx.scalar(
        "SELECT COUNT(*) FROM pg_tables WHERE schemaname = current_schema() AND tablename = 'format_version'",
        &[],
    )? {
        tx.scalar("SELECT version FROM format_version", &[])
    } else {
        Ok(0)
    }
}

pub(crate) fn refuse_newer(version: usize, migrations: &[Migration]) -> Result<()> {
    let known = migrations.len();
    if version <= known {
        return Ok(());
    }
    Err(Error::Fault(format!(
        "it has format {version}, from a newer paceline, and this one reads up to format {known}; upgrade paceline"
    )))
}
