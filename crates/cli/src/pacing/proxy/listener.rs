//! Accepts callers, and no more of them than there are file descriptors to forward for.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use http::header::{CONNECTION, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::forward::Forwarder;
use crate::pacing::options::note;

const MOST_DESCRIPTORS: u64 = 1 << 20;
const OWN_DESCRIPTORS: u64 = 16;
/// Its own connection, one to the upstream, and one for a name lookup or a connection that lost a race.
const DESCRIPTORS_A_CALLER: u64 = 3;

/// Callers launch all their requests at once, so the backlog is far above the default.
pub fn bind(address: SocketAddr) -> std::io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(cfg!(unix))?;
    socket.set_nodelay(true)?;
    socket.bind(address)?;
    socket.listen(4096)
}

/// Callers beyond the limit wait in the backlog. Accepting them would leave nothing to reach the upstream with.
pub async fn serve(listener: TcpListener, forwarder: Forwarder) -> anyhow::Result<ExitCode> {
    let descriptors = rlimit::increase_nofile_limit(MOST_DESCRIPTORS)?.min(MOST_DESCRIPTORS);
    let callers = descriptors.saturating_sub(OWN_DESCRIPTORS) / DESCRIPTORS_A_CALLER;
    let (seats, forwarder) = (Arc::new(Semaphore::new(callers.max(1) as usize)), Arc::new(forwarder));
    loop {
        let seat = Arc::clone(&seats).acquire_owned().await?;
        match listener.accept().await {
            Ok((stream, _)) => drop(tokio::spawn(converse(stream, seat, Arc::clone(&forwarder)))),
            Err(error) => {
                note(format_args!("cannot accept a connection: {error}"));
                tokio::time::sleep(Duration::from_secs(1)).await;
            }
        }
    }
}

async fn converse(stream: TcpStream, seat: OwnedSemaphorePermit, forwarder: Arc<Forwarder>) {
    let service = service_fn(|request| async {
        let mut response = forwarder.answer(request).await;
        if seat.semaphore().available_permits() == 0 {
            // An idle connection would keep a caller in the backlog.
            response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
        }
        Ok::<_, Infallible>(response)
    });
    // An error means that the caller went away. That drops its request, and so its place in the queue.
    let _ = http1::Builder::new().auto_date_header(false).serve_connection(TokioIo::new(stream), service).await;
}
