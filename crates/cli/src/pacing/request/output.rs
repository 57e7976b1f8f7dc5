//! Prints a response as curl does.

use std::io::{self, Write};

use reqwest::Response;

pub async fn response(mut response: Response, include_head: bool) -> anyhow::Result<()> {
    let mut open = head(&response, include_head)?;
    while open && let Some(chunk) = response.chunk().await.map_err(reqwest::Error::without_url)? {
        open = write(&chunk)?;
    }
    Ok(())
}

pub fn head(response: &Response, include: bool) -> io::Result<bool> {
    if !include {
        return Ok(true);
    }
    let mut head = format!("{:?} {}\r\n", response.version(), response.status()).into_bytes();
    for (name, value) in response.headers() {
        head.extend([name.as_str().as_bytes(), b": ", value.as_bytes(), b"\r\n"].concat());
    }
    head.extend(b"\r\n");
    write(&head)
}

/// Returns false when the reader, such as `head`, has seen enough.
fn write(bytes: &[u8]) -> io::Result<bool> {
    let mut out = io::stdout().lock();
    match out.write_all(bytes).and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(false),
        result => result.map(|()| true),
    }
}
