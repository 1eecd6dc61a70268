//! A proxy that passes a cluster off as one server, as managed services do.

use std::io::{BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;

use redis::{Parser, Value};

use crate::Cluster;

impl Cluster {
    /// Returns the URL of a proxy that refuses `CLUSTER`, and sends any other command to the node that
    /// has its keys. It lasts as long as the process.
    pub fn behind_a_proxy(&self) -> String {
        let (listener, first) =
            (TcpListener::bind("127.0.0.1:0").unwrap(), self.nodes[0].address());
        let url = format!("redis://{}", listener.local_addr().unwrap());
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let first = first.clone();
                thread::spawn(move || serve(&client, &first));
            }
        });
        url
    }
}

fn serve(mut client: &TcpStream, first: &str) -> Option<()> {
    client.set_nodelay(true).ok()?;
    let (mut parser, mut requests) = (Parser::new(), BufReader::new(client));
    let mut nodes = std::collections::BTreeMap::new();
    loop {
        let words: Vec<Vec<u8>> =
            redis::from_redis_value(parser.parse_value(&mut requests).ok()?).ok()?;
        let (mut command, mut address) = (redis::Cmd::new(), first.to_owned());
        words.iter().for_each(|word| _ = command.arg(&word[..]));
        let reply = loop {
            if words[0] == b"CLUSTER" {
                break b"-ERR unknown command 'CLUSTER'\r\n".to_vec();
            }
            if !nodes.contains_key(&address) {
                let node = redis::Client::open(format!("redis://{address}")).ok()?;
                nodes.insert(address.clone(), node.get_connection().ok()?);
            }
            let node: &mut redis::Connection = nodes.get_mut(&address)?;
            node.send_packed_command(&command.get_packed_command()).ok()?;
            match node.recv_response().ok()? {
                Value::ServerError(error) if error.code() == "MOVED" => {
                    address = error.details()?.split(' ').nth(1)?.to_owned();
                }
                value => break encode(&value),
            }
        };
        client.write_all(&reply).ok()?;
    }
}

fn encode(value: &Value) -> Vec<u8> {
    match value {
        Value::Nil => b"$-1\r\n".into(),
        Value::Okay => b"+OK\r\n".into(),
        Value::Int(number) => format!(":{number}\r\n").into(),
        Value::SimpleString(text) => format!("+{text}\r\n").into(),
        Value::ServerError(error) => {
            format!("-{} {}\r\n", error.code(), error.details().unwrap_or_default()).into()
        }
        Value::BulkString(bytes) => {
            [format!("${}\r\n", bytes.len()).as_bytes(), bytes, b"\r\n"].concat()
        }
        Value::Array(items) => {
            format!("*{}\r\n", items.len()).bytes().chain(items.iter().flat_map(encode)).collect()
        }
        other => panic!("{other:?} is not in the second version of the protocol"),
    }
}
