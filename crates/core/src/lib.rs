//! The rules of the paceline link service.
