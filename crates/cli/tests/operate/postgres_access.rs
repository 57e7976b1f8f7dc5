//! Getting into PostgreSQL: TLS, and databases that will not do.

use paceline_testkit::Postgres;

use crate::caller::Caller;
use crate::node::Node;
use crate::program::{fails_saying, name};

#[test]
#[ignore = "needs postgresql and openssl"]
fn each_tls_mode_means_what_it_does_in_libpq() {
    let (secure, stranger, plain) = (Postgres::start_with_tls(), Postgres::start_with_tls(), Postgres::start());
    let (own, other) = (name(secure.ca_file()), name(stranger.ca_file()));
    let url = secure.url();
    let misnamed = format!("postgres://postgres@db.test:{}/postgres?hostaddr=127.0.0.1", secure.port());
    let certificate_itself = secure.ca_file().with_file_name("server.crt");
    for accepted in [
        url.clone(),
        format!("{url}?sslmode=require"),
        format!("{url}?sslmode=verify-full&sslrootcert={own}"),
        format!("{url}?sslmode=verify-full&sslrootcert={}", name(&certificate_itself)),
        format!("{misnamed}&sslmode=verify-ca&sslrootcert={own}"),
    ] {
        Caller::unlimited(&Node::start_with(&["--database", &accepted])).me();
    }
    for (refused, cause) in [
        (format!("{url}?sslmode=disable"), "no encryption"),
        (format!("{url}?sslmode=verify-full"), "certificate"),
        (format!("{url}?sslmode=verify-full&sslrootcert={other}"), "certificate"),
        (format!("{url}?sslmode=require&sslrootcert={other}"), "certificate"),
        (format!("{misnamed}&sslmode=verify-full&sslrootcert={own}"), "not valid for name"),
        (format!("{url}?sslmode=verify-full&sslrootcert=missing.pem"), "missing.pem"),
        (format!("{}?sslmode=require", plain.url()), "does not support TLS"),
    ] {
        fails_saying(&["serve", "--database", &refused], &["PostgreSQL", cause]);
    }
}

#[test]
#[ignore = "needs postgresql"]
fn a_database_that_will_not_do_is_refused_with_its_cause() {
    let postgres = Postgres::start();
    let url = postgres.url();
    Postgres::query(&url, "CREATE DATABASE postgres_latin ENCODING 'LATIN1' TEMPLATE template0");
    Postgres::query(&url, "CREATE TABLE links (of_another_program TEXT)");
    for (refused, cause) in [
        (format!("{url}_latin"), "UTF8"),
        (format!("{url}_missing"), "does not exist"),
        (format!("{url}?options=-csearch_path%3Dmissing"), "search_path"),
        (url.clone(), "\"links\" already exists"),
    ] {
        fails_saying(&["serve", "--database", &refused], &["PostgreSQL", cause]);
    }

    Postgres::query(&url, "CREATE DATABASE postgres_bytes ENCODING 'SQL_ASCII' TEMPLATE template0");
    Caller::unlimited(&Node::start_with(&["--database", &format!("{url}_bytes")])).make("bücher");

    Postgres::query(&url, "CREATE SCHEMA own");
    let node = Node::start_with(&["--database", &format!("{url}?options=-csearch_path%3Down")]);
    Caller::unlimited(&node).make("in-a-schema-of-its-own");
}
