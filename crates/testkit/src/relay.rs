//! An HTTP server whose answers a test decides: to stand in for a service, or to make one faulty.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;

pub struct Request {
    /// Such as `PUT /bucket/key HTTP/1.1`.
    pub line: String,
    pub headers: String,
    pub body: Vec<u8>,
}

/// Returns its URL. It lasts as long as the process, and `answer` gives each whole response.
pub fn relay(answer: impl Fn(&Request) -> Vec<u8> + Send + Sync + 'static) -> String {
    let (listener, answer) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(answer));
    let url = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let answer = answer.clone();
            thread::spawn(move || stream.write_all(&answer(&Request::read(&stream)?)).ok());
        }
    });
    url
}

/// A response with no body. `head` is a status, and any header lines after it.
pub fn response(head: &str) -> Vec<u8> {
    format!("HTTP/1.1 {head}\r\nContent-Length: 0\r\nConnection: close\r\n\r\n").into()
}

impl Request {
    fn read(stream: &TcpStream) -> Option<Request> {
        let (mut reader, mut line, mut headers) =
            (BufReader::new(stream), String::new(), String::new());
        reader.read_line(&mut line).ok()?;
        while !headers.ends_with("\r\n\r\n") {
            reader.read_line(&mut headers).ok().filter(|bytes| *bytes > 0)?;
        }
        let length = headers.lines().find_map(|header| header.strip_prefix("content-length: "));
        let mut body = vec![0; length.map_or(0, |length| length.parse().unwrap())];
        reader.read_exact(&mut body).ok()?;
        Some(Request { line: line.trim_end().to_owned(), headers, body })
    }

    /// Sends it on unchanged, so that its signature holds, and returns the response.
    pub fn forward(&self, endpoint: &str) -> Vec<u8> {
        let mut stream = TcpStream::connect(endpoint.strip_prefix("http://").unwrap()).unwrap();
        let head = format!("{}\r\nconnection: close\r\n{}", self.line, self.headers);
        stream.write_all(&[head.as_bytes(), &self.body].concat()).unwrap();
        let mut response = Vec::new();
        // On a loaded machine the server may stall. Hanging up lets the client try again in time.
        stream.set_read_timeout(Some(std::time::Duration::from_secs(10))).unwrap();
        stream.read_to_end(&mut response).ok();
        response
    }
}
