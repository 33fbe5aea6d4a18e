//! A small HTTP server on loopback that serves ranges of one object, with faults and delays.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

#[derive(Default)]
pub struct State {
    pub object: Arc<Vec<u8>>,
    pub etag: Option<&'static str>,
    pub delay: Duration,
    pub ignores_ranges: bool,
    pub ignores_if_match: bool,
    /// Whether a range that covers the whole object gets the status 200.
    pub simplifies_ranges: bool,
    /// The most bytes that one range gets.
    pub max_range: Option<usize>,
    pub is_chunked: bool,
    pub date: &'static str,
    /// More lines for each answer, each with its CRLF.
    pub headers: String,
    /// The start of a target, and the location that it is redirected to.
    pub redirects: Vec<(&'static str, String)>,
    /// Each request before this moment gets the status 429.
    pub busy_until: Option<Instant>,
    /// The status for the next requests, and their number.
    pub refusals: (u16, usize),
    /// How many of the next bodies end halfway.
    pub cuts: usize,
    /// The date that the object has once a body was cut.
    pub date_after_cut: Option<&'static str>,
    /// Each request's first line and headers, in lower case.
    pub requests: Vec<String>,
    pub bytes_sent: usize,
    pub most_at_once: usize,
    at_once: usize,
}

pub struct Server {
    /// Such as `http://127.0.0.1:1234`.
    pub address: String,
    state: Arc<Mutex<State>>,
}

impl Server {
    pub fn start(object: Vec<u8>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = format!("http://{}", listener.local_addr().unwrap());
        let state = Arc::new(Mutex::new(State::serving(object)));
        let shared = state.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let state = shared.clone();
                std::thread::spawn(move || serve(stream, &state));
            }
        });
        Self { address, state }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}

fn serve(mut stream: TcpStream, state: &Mutex<State>) -> std::io::Result<()> {
    stream.set_nodelay(true)?;
    let mut lines = BufReader::new(stream.try_clone()?).lines().map_while(Result::ok);
    loop {
        let request: Vec<String> = lines.by_ref().take_while(|line| !line.is_empty()).collect();
        if request.is_empty() {
            return Ok(());
        }
        let delay = {
            let mut state = state.lock().unwrap();
            state.at_once += 1;
            state.most_at_once = state.most_at_once.max(state.at_once);
            state.requests.push(request.join("\n").to_lowercase());
            state.delay
        };
        std::thread::sleep(delay);
        let (answer, is_whole) = state.lock().unwrap().answer(&request);
        stream.write_all(&answer)?;
        if !is_whole {
            return Ok(());
        }
    }
}

impl State {
    pub fn serving(object: Vec<u8>) -> Self {
        let (etag, date) = (Some("\"1\""), "Sat, 03 Feb 2001 04:05:06 GMT");
        Self { object: object.into(), etag, date, ..Self::default() }
    }

    fn answer(&mut self, request: &[String]) -> (Vec<u8>, bool) {
        self.at_once -= 1;
        let header = |name: &str| {
            let mut headers = request.iter().filter_map(|line| line.split_once(": "));
            headers.find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, value)| value)
        };
        let (target, size) = (request[0].split(' ').nth(1).unwrap(), self.object.len());
        let mut headers =
            format!("accept-ranges: bytes\r\nlast-modified: {}\r\n{}", self.date, self.headers);
        headers.extend(self.etag.map(|etag| format!("etag: {etag}\r\n")));
        // Real stores repeat the signature when they refuse it.
        let complaint = format!("<Error><Code>Refused</Code>{target}</Error>");
        let range = header("range").filter(|_| !self.ignores_ranges).map(|range| {
            let (first, last) = range.trim_start_matches("bytes=").split_once('-').unwrap();
            let [first, last] = [first, last].map(|number| number.parse::<usize>().unwrap());
            first..size.min(last + 1).min(first + self.max_range.unwrap_or(size))
        });
        let is_stale =
            header("if-match").is_some_and(|tag| Some(tag) != self.etag || tag.starts_with("W/"));
        let redirect = self.redirects.iter().find(|(start, _)| target.starts_with(start));
        headers.extend(redirect.map(|(_, location)| format!("location: {location}\r\n")));
        let (status, body) = match range {
            _ if redirect.is_some() => (302, &[][..]),
            _ if self.busy_until.is_some_and(|end| Instant::now() < end) => (429, &[][..]),
            _ if self.refusals.1 != 0 => {
                self.refusals.1 -= 1;
                (self.refusals.0, complaint.as_bytes())
            }
            _ if is_stale && !self.ignores_if_match => (412, complaint.as_bytes()),
            None => (200, &self.object[..]),
            Some(range) if self.simplifies_ranges && range.len() == size => (200, &self.object[..]),
            Some(range) if range.start >= size => (416, complaint.as_bytes()),
            Some(range) => {
                headers +=
                    &format!("content-range: bytes {}-{}/{size}\r\n", range.start, range.end - 1);
                (206, &self.object[range])
            }
        };
        let is_whole = self.cuts == 0;
        if !is_whole {
            self.cuts -= 1;
            self.date = self.date_after_cut.unwrap_or(self.date);
        }
        let (framing, end) = match body.len() {
            len if self.is_chunked && len != 0 => {
                (format!("transfer-encoding: chunked\r\n\r\n{len:x}\r\n"), "\r\n0\r\n\r\n")
            }
            len => (format!("content-length: {len}\r\n\r\n"), ""),
        };
        let head = format!("HTTP/1.1 {status} Test\r\n{headers}{framing}");
        let (body, end) = if is_whole { (body, end) } else { (&body[..body.len() / 2], "") };
        self.bytes_sent += body.len();
        ([head.as_bytes(), body, end.as_bytes()].concat(), is_whole)
    }
}
