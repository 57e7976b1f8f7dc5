//! One nginx server.

use std::fs;
use std::net::{Ipv4Addr, TcpStream};
use std::process::Command;

use tempfile::TempDir;

use crate::free_port;
use crate::program::find;
use crate::server::{Server, private_folder};

/// A private nginx, running as one process.
pub struct Nginx {
    server: Server,
    port: u16,
    _folder: TempDir,
}

impl Nginx {
    /// Starts it with `http` as the inside of its `http { }` block. Each `{port}` there becomes its port, so the block
    /// must say `listen 127.0.0.1:{port};`.
    pub fn start(http: &str) -> Self {
        assert!(http.contains("{port}"), "the configuration must listen on 127.0.0.1:{{port}}");
        let (folder, port) = (private_folder(), free_port());
        let http = http.replace("{port}", &port.to_string());
        // The built-in places for these are writable only by root.
        let buffers = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"];
        let buffers = buffers.map(|name| format!("{name}_temp_path {name};")).join("\n");
        let configuration = format!(
            "daemon off;\nmaster_process off;\npid nginx.pid;\nerror_log stderr;\nevents {{}}\n\
             http {{\naccess_log off;\n{buffers}\n{http}\n}}\n"
        );
        fs::write(folder.path().join("nginx.conf"), configuration).expect("the folder is writable");
        let mut command = Command::new(find("nginx", "nginx", None));
        command.args(["-e", "stderr", "-c", "nginx.conf", "-p"]).arg(folder.path());
        let mut server = Server::new(command, folder.path(), "KILL");
        server.restart(|| TcpStream::connect((Ipv4Addr::LOCALHOST, port)).is_ok());
        Self { server, port, _folder: folder }
    }

    /// Its port on `127.0.0.1`.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// Its origin, with no slash at the end.
    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    /// Its error log so far.
    pub fn log(&self) -> String {
        self.server.log()
    }
}
