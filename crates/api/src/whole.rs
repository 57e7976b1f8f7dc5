//! Whole numbers. JSON has one kind of number, and data frames and spreadsheets write 42 as `42.0`.

use serde::de::{Error, Unexpected, Visitor};
use serde::{Deserialize, Deserializer};

struct Whole<T>(T);

pub(crate) fn required<'de, T: TryFrom<u64>, D: Deserializer<'de>>(deserializer: D) -> Result<T, D::Error> {
    Whole::deserialize(deserializer).map(|Whole(number)| number)
}

pub(crate) fn optional<'de, T: TryFrom<u64>, D: Deserializer<'de>>(deserializer: D) -> Result<Option<T>, D::Error> {
    Ok(Option::deserialize(deserializer)?.map(|Whole(number)| number))
}

impl<'de, T: TryFrom<u64>> Deserialize<'de> for Whole<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let number = deserializer.deserialize_u64(FromZero)?;
        T::try_from(number).map(Self).map_err(|_| D::Error::custom(format_args!("{number} is too large")))
    }
}

struct FromZero;

impl Visitor<'_> for FromZero {
    type Value = u64;

    fn expecting(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("a whole number from 0")
    }

    fn visit_u64<E>(self, number: u64) -> Result<u64, E> {
        Ok(number)
    }

    fn visit_i64<E: Error>(self, number: i64) -> Result<u64, E> {
        number.try_into().map_err(|_| E::invalid_value(Unexpected::Signed(number), &self))
    }

    fn visit_f64<E: Error>(self, number: f64) -> Result<u64, E> {
        let whole = number as u64;
        if whole as f64 == number { Ok(whole) } else { Err(E::invalid_value(Unexpected::Float(number), &self)) }
    }
}
