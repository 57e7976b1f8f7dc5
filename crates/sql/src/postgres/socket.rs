use std::time::Duration;

use tokio::runtime::Runtime;
use tokio::task::JoinHandle;

const GOODBYE_TIME: Duration = Duration::from_millis(50);

/// The task that reads and writes a connection. It runs only while a caller blocks on its runtime.
pub(super) struct Socket {
    pub(super) runtime: Runtime,
    task: JoinHandle<()>,
}

impl Socket {
    pub(super) fn new(runtime: Runtime, connection: impl Future<Output: Send> + Send + 'static) -> Self {
        let task = runtime.spawn(async { drop(connection.await) });
        Self { runtime, task }
    }
}

/// PostgreSQL logs a connection that just ends as a fault.
impl Drop for Socket {
    fn drop(&mut self) {
        let _ = self.runtime.block_on(async { tokio::time::timeout(GOODBYE_TIME, &mut self.task).await });
    }
}
