//! One server process.

use std::fs::{self, File};
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::time::Duration;

use redis::{FromRedisValue, RedisResult};
use tempfile::TempDir;

use crate::{certificates, wait_until};

#[derive(Clone, Copy, Default)]
pub enum Program {
    #[default]
    Redis,
    /// The oldest release that is supported. It can't be a test cluster's node.
    Redis6,
    Valkey,
}

#[derive(Clone, Copy)]
pub(crate) enum Role {
    Alone,
    Node,
    /// Of the primary on this port, which it calls `main`.
    Sentinel {
        of: u16,
    },
}

#[derive(Clone, Copy, Default)]
pub struct Options {
    pub program: Program,
    /// It must need no escaping in a URL.
    pub password: Option<&'static str>,
    pub tls: bool,
}

pub struct Redis {
    options: Options,
    role: Role,
    folder: TempDir,
    /// The plain port. A server with TLS has it too, for `call`.
    pub(crate) port: u16,
    tls_port: u16,
    pub(crate) bus_port: u16,
    process: Option<Child>,
}

impl Redis {
    pub fn start() -> Redis {
        Redis::with(Options::default())
    }

    pub fn valkey() -> Redis {
        Redis::with(Options { program: Program::Valkey, ..Options::default() })
    }

    pub fn version_6() -> Redis {
        Redis::with(Options { program: Program::Redis6, ..Options::default() })
    }

    pub fn with_password(password: &'static str) -> Redis {
        Redis::with(Options { password: Some(password), ..Options::default() })
    }

    pub fn with_tls() -> Redis {
        Redis::with(Options { tls: true, ..Options::default() })
    }

    pub fn with(options: Options) -> Redis {
        Redis::create(options, Role::Alone)
    }

    pub(crate) fn create(options: Options, role: Role) -> Redis {
        let folder = TempDir::new().unwrap();
        if options.tls {
            certificates::write(folder.path());
        }
        let mut server =
            Redis { options, role, folder, port: 0, tls_port: 0, bus_port: 0, process: None };
        // Another test may take a port between its choice and its use.
        let has_started = (0..5).any(|_| {
            [server.port, server.tls_port, server.bus_port] = [(); 3].map(|()| free_port());
            server.launch()
        });
        assert!(has_started, "the server did not start:\n{}", server.log());
        server
    }

    /// With the password and the CA, if it has them.
    pub fn url(&self) -> String {
        match self.options.tls {
            true => format!(
                "rediss://{}{}?ca={}",
                self.login(),
                self.address(),
                self.file("ca.pem").display()
            ),
            false => format!("redis://{}{}", self.login(), self.address()),
        }
    }

    /// The host and port of `url`.
    pub fn address(&self) -> String {
        format!("127.0.0.1:{}", if self.options.tls { self.tls_port } else { self.port })
    }

    /// With TLS, its folder holds `ca.pem`, `cert.pem` and `key.pem`.
    pub fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Saves its data, and kills it.
    pub fn stop(&mut self) {
        if self.process.is_some() {
            self.call::<()>(&["SAVE"]);
            self.kill();
        }
    }

    /// Stops it if it runs, and starts it on the same port with the data that it had.
    pub fn restart(&mut self) {
        self.stop();
        assert!(self.launch(), "the server did not restart:\n{}", self.log());
    }

    /// Kills it, and starts it again with the data of its last `SAVE`.
    pub fn crash(&mut self) {
        self.kill();
        self.restart();
    }

    /// Makes it a replica, and returns once it has the primary's data.
    pub fn follow(&self, primary: &Redis) {
        self.call::<()>(&["REPLICAOF", "127.0.0.1", &primary.port.to_string()]);
        self.wait_until_in_step();
    }

    pub(crate) fn wait_until_in_step(&self) {
        wait_until("the replica is in step", || {
            self.call::<String>(&["INFO", "replication"]).contains("master_link_status:up")
        });
    }

    pub fn flush(&self) {
        self.call::<()>(&["FLUSHALL"]);
    }

    /// Makes it accept connections, but answer nothing for a while.
    pub fn hang(&self, duration: Duration) {
        self.call::<()>(&["CLIENT", "PAUSE", &duration.as_millis().to_string(), "ALL"]);
    }

    /// Runs one command.
    pub fn call<T: FromRedisValue>(&self, words: &[&str]) -> T {
        self.try_call(words).unwrap_or_else(|error| panic!("{words:?}: {error}"))
    }

    pub(crate) fn try_call<T: FromRedisValue>(&self, words: &[&str]) -> RedisResult<T> {
        let client =
            redis::Client::open(format!("redis://{}127.0.0.1:{}", self.login(), self.port))?;
        redis::cmd(words[0]).arg(&words[1..]).query(&mut client.get_connection()?)
    }

    fn login(&self) -> String {
        self.options.password.map(|password| format!(":{password}@")).unwrap_or_default()
    }

    fn log(&self) -> String {
        fs::read_to_string(self.file("log")).unwrap()
    }

    fn configuration(&self) -> String {
        let Redis { port, tls_port, bus_port, .. } = self;
        let mut lines =
            vec![format!("bind 127.0.0.1\nport {port}\nsave \"\"\nrepl-diskless-sync-delay 0")];
        lines.extend(
            self.options.password.map(|word| format!("requirepass {word}\nmasterauth {word}")),
        );
        if self.options.tls {
            lines
                .push(format!("tls-port {tls_port}\ntls-auth-clients no\ntls-ca-cert-file ca.pem"));
            lines.push("tls-cert-file cert.pem\ntls-key-file key.pem".into());
        }
        match self.role {
            Role::Alone => {}
            Role::Node => lines.push(format!("cluster-enabled yes\ncluster-port {bus_port}")),
            Role::Sentinel { of } => lines.push(format!(
                "sentinel monitor main 127.0.0.1 {of} 1\nsentinel auth-pass main hunter2"
            )),
        }
        lines.join("\n")
    }

    /// Returns once it is ready, or has exited.
    fn launch(&mut self) -> bool {
        let program = match self.options.program {
            Program::Redis => "redis-server",
            Program::Redis6 => "redis-server-6",
            Program::Valkey => "valkey-server",
        };
        let is_sentinel = matches!(self.role, Role::Sentinel { .. });
        let ready = if is_sentinel { "+monitor" } else { "Ready to accept connections" };
        fs::write(self.file("server.conf"), self.configuration()).unwrap();
        let log = File::create(self.file("log")).unwrap();
        let mut command = Command::new(program);
        command
            .arg("server.conf")
            .args(is_sentinel.then_some("--sentinel"))
            .current_dir(self.folder.path());
        command.stdout(log.try_clone().unwrap()).stderr(log);
        let mut process =
            command.spawn().unwrap_or_else(|error| panic!("can't run `{program}`: {error}"));
        let mut has_exited = false;
        // Its log, unlike its port, can't be another process's.
        wait_until("the server starts", || {
            has_exited = process.try_wait().unwrap().is_some();
            has_exited || self.log().contains(ready)
        });
        self.process = (!has_exited).then_some(process);
        !has_exited
    }

    fn kill(&mut self) {
        if let Some(mut process) = self.process.take() {
            drop(process.kill().and_then(|()| process.wait()));
        }
    }
}

impl Drop for Redis {
    fn drop(&mut self) {
        self.kill();
    }
}

/// Below the ports that the system hands to clients, so that it is still free for a restart.
pub(crate) fn free_port() -> u16 {
    let mut ports = std::iter::repeat_with(|| fastrand::u16(12_000..32_000)).take(1_000);
    ports.find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok()).expect("a port is free")
}
