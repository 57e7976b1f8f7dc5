//! `paceline proxy`: one pacer for any number of local programs.

mod body;
mod failure;
mod forward;
mod upstream;

use std::convert::Infallible;
use std::net::{SocketAddr, ToSocketAddrs};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::net::{TcpListener, TcpSocket, TcpStream};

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
        let client = self.pacing.client().no_proxy().build()?;
        let client = reqwest_middleware::ClientBuilder::new(client).with(pacer.build()).build();

        let listener = listen(self.listen).with_context(|| format!("cannot listen on {}", self.listen))?;
        note(format_args!("listening on http://{} for {}", listener.local_addr()?, self.upstream));
        let forwarder = Arc::new(Forwarder { client, upstream: self.upstream, max_buffer: self.max_buffer });
        loop {
            match listener.accept().await {
                Ok((stream, _)) => drop(tokio::spawn(serve(stream, Arc::clone(&forwarder)))),
                Err(error) => {
                    // Usually out of file descriptors, which only time mends.
                    note(format_args!("cannot accept a connection: {error}"));
                    tokio::time::sleep(Duration::from_secs(1)).await;
                }
            }
        }
    }
}

/// Callers launch all their requests at once, so the backlog is far above the default.
fn listen(address: SocketAddr) -> std::io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(cfg!(unix))?;
    socket.set_nodelay(true)?;
    socket.bind(address)?;
    socket.listen(4096)
}

async fn serve(stream: TcpStream, forwarder: Arc<Forwarder>) {
    let service = service_fn(|request| async { Ok::<_, Infallible>(forwarder.answer(request).await) });
    // An error means that the caller went away. That drops its request, and so its place in the queue.
    let _ = http1::Builder::new().auto_date_header(false).serve_connection(TokioIo::new(stream), service).await;
}

fn loopback(text: &str) -> anyhow::Result<SocketAddr> {
    let address = text.to_socket_addrs().ok().and_then(Iterator::min);
    let address = address.context("expected an address and a port, such as 127.0.0.1:8787")?;
    ensure!(address.ip().is_loopback(), "the proxy has no access control, so it listens only on loopback");
    Ok(address)
}
