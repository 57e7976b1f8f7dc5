//! The HTTP server of the paceline link service.
