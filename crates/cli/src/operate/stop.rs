//! The signals that stop a server.

use std::io;

use tokio::sync::oneshot;

/// Ends at the first SIGTERM or Ctrl-C, also one that comes during set-up. A second one ends the process at once.
pub(super) fn requested() -> io::Result<impl Future<Output = ()>> {
    let (mut signals, (request, requested)) = (Signals::listen()?, oneshot::channel());
    tokio::spawn(async move {
        signals.next().await;
        tracing::info!("Stopping after the work under way; a second signal stops at once");
        let _ = request.send(());
        signals.next().await;
        std::process::exit(1);
    });
    Ok(async { requested.await.unwrap_or_default() })
}

#[cfg(unix)]
struct Signals([tokio::signal::unix::Signal; 2]);

#[cfg(unix)]
impl Signals {
    fn listen() -> io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        // Left alone, a file size limit would end the process. Handled, it fails the write as a full disk does.
        drop(signal(SignalKind::from_raw(libc::SIGXFSZ))?);
        Ok(Self([signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?]))
    }

    async fn next(&mut self) {
        let [terminate, interrupt] = &mut self.0;
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    }
}

#[cfg(windows)]
struct Signals(tokio::signal::windows::CtrlC);

#[cfg(windows)]
impl Signals {
    fn listen() -> io::Result<Self> {
        tokio::signal::windows::ctrl_c().map(Self)
    }

    async fn next(&mut self) {
        self.0.recv().await;
    }
}
