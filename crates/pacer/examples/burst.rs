//! Launches 12 requests at once at an API that allows 4 in 2 seconds. None is refused.
//!
//!     cargo run -p paceline-pacer --example burst

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::time::{Duration, Instant};

use futures_util::future::try_join_all;
use paceline_pacer::Pacer;
use reqwest_middleware::ClientBuilder;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    #[allow(deprecated, reason = "ring builds quickly and everywhere")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let url = format!("http://{}/", listener.local_addr()?);
    std::thread::spawn(|| serve_limited_api(listener));

    let pacer = Pacer::builder().on_event(|event| println!("       {event}")).build();
    let client = ClientBuilder::new(reqwest::Client::new()).with(pacer.clone()).build();

    let started = Instant::now();
    try_join_all((0..12).map(|_| async {
        let response = client.get(&url).send().await?;
        println!("{:.1} s  {}", started.elapsed().as_secs_f64(), response.status());
        reqwest_middleware::Result::Ok(())
    }))
    .await?;
    println!("{:#?}", pacer.budgets());
    Ok(())
}

/// Stands in for somebody's API.
fn serve_limited_api(listener: TcpListener) -> std::io::Result<()> {
    let (mut window_ends, mut left) = (Instant::now(), 0);
    for stream in listener.incoming() {
        let mut stream = stream?;
        BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
        let now = Instant::now();
        if now >= window_ends {
            (window_ends, left) = (now + Duration::from_secs(2), 4);
        }
        left -= 1;
        let status = if left < 0 { "429 Too Many Requests" } else { "200 OK" };
        let (left, reset) = (left.max(0), (window_ends - now).as_secs_f64().ceil());
        write!(stream, "HTTP/1.1 {status}\r\nRateLimit: \"api\";r={left};t={reset}\r\nConnection: close\r\n\r\n")?;
    }
    Ok(())
}
