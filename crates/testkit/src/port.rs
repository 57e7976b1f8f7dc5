//! Ports that stay free while a test's server is down.

use std::fs::{self, File};
use std::net::{Ipv4Addr, TcpListener};
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::sync::Mutex;

/// Below the range that the kernel hands to outgoing connections and to `bind(0)`.
const PORTS: Range<u16> = 20_000..32_000;

/// A loopback port that nothing listens on.
///
/// No other call returns it, in this process or another of this user's, until this process ends. So a server can be
/// started on it late, or stopped and started again.
pub fn free_port() -> u16 {
    static CLAIMS: Mutex<Vec<File>> = Mutex::new(Vec::new());
    let folder = std::env::temp_dir().join(format!("paceline-test-ports-{}", user_id()));
    fs::create_dir_all(&folder).expect("the temporary folder is writable");
    for port in PORTS {
        let claim = File::create(folder.join(port.to_string())).expect("a port's lock file opens");
        if claim.try_lock().is_ok() && TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_ok() {
            CLAIMS.lock().unwrap().push(claim);
            return port;
        }
    }
    panic!("no loopback port is free in {PORTS:?}");
}

/// The user that this process runs as.
pub(crate) fn user_id() -> u32 {
    let file = tempfile::tempfile().expect("the temporary folder is writable");
    file.metadata().expect("an open file has metadata").uid()
}
