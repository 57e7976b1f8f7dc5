mod bulk;
mod create;
mod edit;
mod idempotency;
mod list;
mod loops;
mod qr;
mod slugs;
