//! `paceline proxy`: one pacer for any number of local programs.

mod body;
mod failure;
mod forward;
mod listener;
mod upstream;

use std::net::{SocketAddr, ToSocketAddrs};
use std::process::ExitCode;

use anyhow::{Context, ensure};

use super::options::{PacingOptions, note};
use forward::Forwarder;
use upstream::Upstream;

#[derive(clap::Args)]
pub struct Proxy {
    /// The API to call. A path here goes before the path of each request
    #[arg(long, value_name = "URL", value_parser = Upstream::parse)]
    upstream: Upstream,
    /// A loopback address to listen on
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8787", value_parser = loopback)]
    listen: SocketAddr,
    /// Send at most this many requests a window for each key, for an API that announces no limit
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    limit: Option<u64>,
    /// Spread requests over the window in place of bursts
    #[arg(long)]
    even: bool,
    /// How many requests may wait for one key
    #[arg(long, value_name = "N", default_value_t = 10_000)]
    queue_size: usize,
    /// Keep request bodies up to this size for retries. A larger one is streamed and sent once
    #[arg(long, value_name = "BYTES", default_value_t = 32 << 20)]
    max_buffer: usize,
    #[command(flatten)]
    pacing: PacingOptions,
}

impl Proxy {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let mut pacer = self.pacing.pacer().even_spacing(self.even).queue_size(self.queue_size);
        if let Some(limit) = self.limit {
            pacer = pacer.limit(limit);
        }
        // It talks to its upstream alone, whatever HTTP_PROXY says.
        let client = self.pacing.client().no_proxy().no_gzip().no_brotli().no_zstd().no_deflate().build()?;
        let client = reqwest_middleware::ClientBuilder::new(client).with(pacer.build()).build();

        let listener = listener::bind(self.listen).with_context(|| format!("cannot listen on {}", self.listen))?;
        note(format_args!("listening on http://{} for {}", listener.local_addr()?, self.upstream));
        let forwarder = Forwarder { client, upstream: self.upstream, max_buffer: self.max_buffer };
        listener::serve(listener, forwarder).await
    }
}

fn loopback(text: &str) -> anyhow::Result<SocketAddr> {
    let address = text.to_socket_addrs().ok().and_then(Iterator::min);
    let address = address.context("expected an address and a port, such as 127.0.0.1:8787")?;
    ensure!(address.ip().is_loopback(), "the proxy has no access control, so it listens only on loopback");
    Ok(address)
}
