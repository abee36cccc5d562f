//! Servers on the loopback address: other people's programs, and a small one that answers as a test tells it to.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

/// Ends its process when the test does.
pub struct Running(pub Child);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).ok();
    }
}

/// Starts the server that `command` makes for a free port, and waits until it listens.
pub fn start(command: impl Fn(u16) -> Command) -> (Running, u16) {
    let deadline = Instant::now() + Duration::from_secs(120);
    // Another test may take the port first, and the server then ends.
    loop {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let started = command(port).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        let mut server = Running(started.expect("./dev test installs the servers"));
        while server.0.try_wait().unwrap().is_none() {
            if TcpStream::connect(("127.0.0.1", port)).is_ok() {
                return (server, port);
            }
            assert!(Instant::now() < deadline, "{:?} does not listen", command(port));
            std::thread::sleep(Duration::from_millis(50));
        }
        assert!(Instant::now() < deadline, "{:?} ends at once", command(port));
    }
}

pub struct Request {
    /// The first line and the headers, without the empty line.
    pub head: String,
    pub body: Vec<u8>,
}

impl Request {
    pub fn url(&self) -> url::Url {
        url::Url::parse("http://127.0.0.1").unwrap().join(self.head.split(' ').nth(1).unwrap()).unwrap()
    }

    pub fn parameter(&self, wanted: &str) -> Option<String> {
        self.url().query_pairs().find(|(name, _)| name.eq_ignore_ascii_case(wanted)).map(|(_, value)| value.into())
    }

    pub fn header(&self, wanted: &str) -> Option<&str> {
        let mut headers = self.head.lines().filter_map(|line| line.split_once(": "));
        headers.find(|(name, _)| name.eq_ignore_ascii_case(wanted)).map(|(_, value)| value)
    }

    /// What the server on `port` answers to it.
    pub fn pass_to(&self, port: u16) -> Vec<u8> {
        let (mut server, mut answer) = (TcpStream::connect(("127.0.0.1", port)).unwrap(), Vec::new());
        server.write_all(&[self.head.as_bytes(), b"connection: close\r\n\r\n", &self.body].concat()).ok();
        server.read_to_end(&mut answer).ok();
        answer
    }
}

pub fn answer(status: u16, body: impl AsRef<[u8]>) -> Vec<u8> {
    let head =
        format!("HTTP/1.1 {status} Test\r\nconnection: close\r\ncontent-length: {}\r\n\r\n", body.as_ref().len());
    [head.as_bytes(), body.as_ref()].concat()
}

/// Sends what `reply` makes of each request, and closes the connection. Gives the server's URL.
pub fn serve(reply: impl Fn(&Request) -> Vec<u8> + Send + Sync + 'static) -> String {
    let (listener, reply) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(reply));
    let url = format!("http://{}", listener.local_addr().unwrap());
    let converse = move |stream: TcpStream| {
        let mut reader = BufReader::new(&stream);
        let lines = (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        let mut request = Request { head: lines.map(|line| line + "\r\n").collect(), body: Vec::new() };
        request.body.resize(request.header("content-length").map_or(0, |length| length.parse().unwrap()), 0);
        if !request.head.is_empty() && reader.read_exact(&mut request.body).is_ok() {
            (&stream).write_all(&reply(&request)).ok();
        }
    };
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let converse = converse.clone();
            std::thread::spawn(move || converse(stream));
        }
    });
    url
}
