//! The `paceline` command.

mod pacing;
mod remote;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// A link API whose limits you can plan around, and a client that never trips over them.
#[derive(Parser)]
#[command(name = "paceline", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Remote(remote::Command),
    #[command(flatten)]
    Pacing(pacing::Command),
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    run(cli.command).unwrap_or_else(|error| {
        eprintln!("paceline: {error:#}");
        ExitCode::FAILURE
    })
}

#[tokio::main]
async fn run(command: Command) -> anyhow::Result<ExitCode> {
    // Fails only when a provider is installed already.
    #[expect(deprecated, reason = "ring has no post-quantum key exchange, but builds quickly and everywhere")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    match command {
        Command::Remote(command) => command.run().await,
        Command::Pacing(command) => command.run().await,
    }
}
