//! The wire types and error codes of the paceline API.
