//! `paceline request`: curl's common options, with the pacer's retries.

use std::io::{self, Read, Write};
use std::process::ExitCode;

use anyhow::Context;
use http::header::{CONTENT_TYPE, HeaderName, HeaderValue};
use http::{HeaderMap, Method};
use reqwest::Response;
use url::Url;

use super::options::{PacingOptions, http_url, note};

const FORM: HeaderValue = HeaderValue::from_static("application/x-www-form-urlencoded");

#[derive(clap::Args)]
#[command(after_help = "The body goes to standard output. The exit status is 0 only for a response below 400.")]
pub struct Request {
    #[arg(value_parser = http_url)]
    url: Url,
    /// The method [default: GET, or POST with --data]
    #[arg(short = 'X', long = "request")]
    method: Option<Method>,
    /// A header, as "Name: value"; may be repeated
    #[arg(short = 'H', long = "header", value_name = "HEADER")]
    headers: Vec<String>,
    /// The body, or @FILE, or @- for standard input; repeats are joined with &
    #[arg(short, long, allow_hyphen_values = true)]
    data: Vec<String>,
    /// Print the status line and headers before the body
    #[arg(short, long)]
    include: bool,
    /// Follow redirects
    #[arg(short = 'L', long)]
    location: bool,
    #[command(flatten)]
    pacing: PacingOptions,
}

impl Request {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let mut client = self.pacing.client().user_agent(concat!("paceline/", env!("CARGO_PKG_VERSION")));
        if self.location {
            client = client.redirect(reqwest::redirect::Policy::default());
        }
        let client = reqwest_middleware::ClientBuilder::new(client.build()?).with(self.pacing.pacer().build()).build();

        let method = self.method.clone().unwrap_or(if self.data.is_empty() { Method::GET } else { Method::POST });
        let mut headers = self.headers()?;
        let mut request = client.request(method, self.url.clone());
        if !self.data.is_empty() {
            let is_form = *headers.entry(CONTENT_TYPE).or_insert(FORM) == FORM;
            let parts: anyhow::Result<Vec<_>> = self.data.iter().map(|data| read_data(data, is_form)).collect();
            request = request.body(parts?.join(&b'&'));
        }

        let response = match request.headers(headers).send().await.map_err(paceline_pacer::Error::try_from) {
            Ok(response) => response,
            // The URL may hold a key.
            Err(Err(error)) => return Err(error.without_url().into()),
            Err(Ok(mut error)) => {
                if let paceline_pacer::Error::WaitTooLong { refusal, .. } = &mut error
                    && let Some(refusal) = refusal.take()
                {
                    self.print(*refusal).await?;
                }
                anyhow::bail!("{error}; raise --max-wait to sit it out");
            }
        };
        let status = response.status();
        self.print(response).await?;
        if status.as_u16() < 400 {
            return Ok(ExitCode::SUCCESS);
        }
        note(format_args!("the API answered {status}"));
        Ok(ExitCode::FAILURE)
    }

    /// Parsed here because clap would repeat a bad header, and any secret in it, in its message.
    fn headers(&self) -> anyhow::Result<HeaderMap> {
        let parse = |header: &str| {
            let (name, value) = header.split_once(':')?;
            Some((name.trim().parse::<HeaderName>().ok()?, value.trim().parse::<HeaderValue>().ok()?))
        };
        let headers = self.headers.iter().zip(1..).map(|(header, number)| {
            parse(header).with_context(|| format!("header {number} is not one line of the form \"Name: value\""))
        });
        headers.collect()
    }

    async fn print(&self, mut response: Response) -> anyhow::Result<()> {
        let mut open = !self.include || write(&head(&response))?;
        while open && let Some(chunk) = response.chunk().await.map_err(reqwest::Error::without_url)? {
            open = write(&chunk)?;
        }
        Ok(())
    }
}

/// As in curl, a form read from a file loses its line ends. Any other body is sent byte for byte.
fn read_data(data: &str, is_form: bool) -> anyhow::Result<Vec<u8>> {
    let mut bytes = match data.strip_prefix('@') {
        None => return Ok(data.into()),
        Some("-") => io::stdin().lock().bytes().collect::<io::Result<_>>().context("cannot read standard input")?,
        Some(path) => std::fs::read(path).with_context(|| format!("cannot read {path}"))?,
    };
    if is_form {
        bytes.retain(|byte| !matches!(byte, b'\r' | b'\n'));
    }
    Ok(bytes)
}

fn head(response: &Response) -> Vec<u8> {
    let mut head = format!("{:?} {}\r\n", response.version(), response.status()).into_bytes();
    for (name, value) in response.headers() {
        head.extend([name.as_str().as_bytes(), b": ", value.as_bytes(), b"\r\n"].concat());
    }
    head.extend(b"\r\n");
    head
}

/// Returns false when the reader, such as `head`, has seen enough.
fn write(bytes: &[u8]) -> io::Result<bool> {
    let mut out = io::stdout().lock();
    match out.write_all(bytes).and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(false),
        result => result.map(|()| true),
    }
}
