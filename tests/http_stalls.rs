//! A slow request holds up no other client, and a stalled client is let go.

use std::io::{ErrorKind, Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use serde_json::{Value, json};
use skewless::Project;
use skewless_server::Limits;

use crate::support::{Sandbox, Server, assert_mentions, csv_of, eventually, instant};

const PROJECT: &str = r#"
[tables.clicks]
source = "clicks.csv"
keys = { user = "int" }
time = "at"
columns = { price = "float" }
windows.median = { quantile = "price", q = 0.5, over = "10d" }

[models.busy]
request = { user = "int", at = "timestamp" }
time = "at"
lookups.recent = { table = "clicks" }
features = ["recent.median"]

[models.many]
request = { users = "int[]", at = "timestamp" }
time = "at"
lookups.recent = { table = "clicks", on = { user = "users" }, reduce = "avg" }
features = ["recent.price"]

[models.echo]
request = { text = "string" }
features = ["text"]
"#;

fn connect(address: &str, sent: &str) -> TcpStream {
    let mut client = TcpStream::connect(address).unwrap();
    client.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    client.write_all(sent.as_bytes()).unwrap();
    client
}

fn head(model: &str, length: usize) -> String {
    format!(
        "POST /features/{model} HTTP/1.1\r\nContent-Type: application/json\r\nContent-Length: {length}\r\n\r\n"
    )
}

fn serve(clicks: usize) -> (Sandbox, Server) {
    let clicks = csv_of("user,at,price", clicks, |row| format!("1,{},{row}", instant(row)));
    let sandbox = Sandbox::new(PROJECT).with("clicks.csv", clicks);
    sandbox.ok("publish");
    let server = sandbox.serve("");
    (sandbox, server)
}

/// Sends a small body that takes many seconds, enough times to occupy every I/O thread.
fn assert_others_are_served(server: &Server, model: &str, context: Value) {
    let times: Vec<_> = (0..1000).map(|row| instant(200_000 + row)).collect();
    let body = json!({ "context": context, "inputs": { "at": times } }).to_string();
    assert!(body.len() < 64 << 10);
    let (address, request) = (server.url.replace("http://", ""), head(model, body.len()) + &body);
    let threads = std::thread::available_parallelism().unwrap().get().min(60);
    let slow: Vec<_> = (0..threads).map(|_| connect(&address, &request)).collect();
    for _ in 0..20 {
        assert_eq!(server.features("echo", "text\nhello\n")[0]["text"], "hello");
    }
    for client in slow {
        client.set_nonblocking(true).unwrap();
        assert_eq!(client.peek(&mut [0]).unwrap_err().kind(), ErrorKind::WouldBlock);
    }
}

#[test]
fn a_long_list_key_holds_up_nobody() {
    let (_sandbox, server) = serve(10);
    assert_others_are_served(&server, "many", json!({ "users": vec![1; 15_000] }));
}

#[test]
fn a_busy_key_holds_up_nobody() {
    let (_sandbox, server) = serve(50_001);
    let first = csv_of("user,at", 10, |row| format!("1,{}", instant(100_000 + row)));
    assert_eq!(server.features("busy", &first)[0]["recent.median"], "25000.0");
    assert_others_are_served(&server, "busy", json!({ "user": 1 }));
}

#[test]
fn a_client_that_stalls_is_let_go() {
    let sandbox = Sandbox::new(&PROJECT[PROJECT.find("[models.echo]").unwrap()..]);
    let service = Project::open(sandbox.path("")).unwrap().service(Vec::new()).unwrap();
    let server = skewless_server::Server::bind("127.0.0.1:0", service, Limits::default()).unwrap();
    let address = server.address().unwrap().to_string();
    let (stop, stopped) = tokio::sync::oneshot::channel::<()>();
    let server = server.with_idle_timeout(Duration::from_secs(1));
    let running = std::thread::spawn(|| server.run_until(async { drop(stopped.await) }));

    let clients = [
        (String::new(), &[][..]),
        ("GET /ping HTTP/1.1\r\nHost".into(), &[]),
        ("GET /ping HTTP/1.1\r\n\r\n".into(), &["200 OK"]),
        (head("echo", 100) + "{", &["408", "stopped arriving"]),
    ]
    .map(|(sent, words)| (connect(&address, &sent), words));
    // A byte now and then buys no more time, in a head or in a body.
    let mut trickling =
        ["GET /ping HTTP/1.1\r\nA: ", &head("echo", 1 << 20)].map(|sent| connect(&address, sent));
    eventually("the trickles are cut off", || {
        trickling.iter_mut().filter_map(|client| client.write_all(b"a").err()).count() == 2
    });
    for (mut client, words) in clients {
        let mut reply = String::new();
        client.read_to_string(&mut reply).unwrap();
        assert_mentions(&reply, words);
    }
    drop(stop);
    running.join().unwrap().unwrap();
}
