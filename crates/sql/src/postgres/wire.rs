//! Values in PostgreSQL's wire format.

use bytes::BytesMut;
use tokio_postgres::types::{FromSql, IsNull, ToSql, Type, to_sql_checked};

use crate::Value;

type WireResult<T> = Result<T, Box<dyn std::error::Error + Sync + Send>>;

impl ToSql for Value<'_> {
    fn to_sql(&self, column: &Type, out: &mut BytesMut) -> WireResult<IsNull> {
        match *self {
            Self::Null => Ok(IsNull::Yes),
            // A parameter beside a literal is inferred as narrow as the literal.
            Self::Integer(integer) if *column == Type::INT4 => i32::try_from(integer)?.to_sql(column, out),
            Self::Integer(integer) => integer.to_sql_checked(column, out),
            Self::Text(text) => text.to_sql_checked(column, out),
            Self::Blob(blob) => blob.to_sql_checked(column, out),
        }
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}

impl<'a> FromSql<'a> for Value<'a> {
    fn from_sql(column: &Type, raw: &'a [u8]) -> WireResult<Self> {
        Ok(match *column {
            Type::INT8 => Self::Integer(i64::from_sql(column, raw)?),
            Type::INT4 => Self::Integer(i32::from_sql(column, raw)?.into()),
            Type::BOOL => Self::Integer(bool::from_sql(column, raw)?.into()),
            Type::BYTEA => Self::Blob(raw),
            _ => Self::Text(<&str>::from_sql(column, raw)?),
        })
    }

    fn from_sql_null(_: &Type) -> WireResult<Self> {
        Ok(Self::Null)
    }

    fn accepts(column: &Type) -> bool {
        matches!(*column, Type::INT8 | Type::INT4 | Type::BOOL | Type::BYTEA | Type::TEXT)
    }
}

pub(crate) fn column(row: &tokio_postgres::Row, column: usize) -> Option<Value<'_>> {
    row.try_get(column).ok()
}
