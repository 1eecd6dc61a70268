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
pub struct Options {
    /// Runs `valkey-server`, and not `redis-server`.
    pub valkey: bool,
    /// It must need no escaping in a URL.
    pub password: Option<&'static str>,
    pub tls: bool,
}

pub struct Redis {
    options: Options,
    is_clustered: bool,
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
        Redis::with(Options { valkey: true, ..Options::default() })
    }

    pub fn with_password(password: &'static str) -> Redis {
        Redis::with(Options { password: Some(password), ..Options::default() })
    }

    pub fn with_tls() -> Redis {
        Redis::with(Options { tls: true, ..Options::default() })
    }

    pub fn with(options: Options) -> Redis {
        Redis::create(options, false)
    }

    pub(crate) fn create(options: Options, is_clustered: bool) -> Redis {
        let folder = TempDir::new().unwrap();
        if options.tls {
            certificates::write(folder.path());
        }
        let mut server = Redis {
            options,
            is_clustered,
            folder,
            port: 0,
            tls_port: 0,
            bus_port: 0,
            process: None,
        };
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

    fn try_call<T: FromRedisValue>(&self, words: &[&str]) -> RedisResult<T> {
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
        if self.is_clustered {
            lines.push(format!("cluster-enabled yes\ncluster-port {bus_port}"));
        }
        lines.join("\n")
    }

    /// Returns once it is ready, or has exited.
    fn launch(&mut self) -> bool {
        let program = if self.options.valkey { "valkey-server" } else { "redis-server" };
        fs::write(self.file("server.conf"), self.configuration()).unwrap();
        let log = File::create(self.file("log")).unwrap();
        let mut command = Command::new(program);
        command.arg("server.conf").current_dir(self.folder.path());
        command.stdout(log.try_clone().unwrap()).stderr(log);
        let mut process =
            command.spawn().unwrap_or_else(|error| panic!("can't run `{program}`: {error}"));
        let mut has_exited = false;
        // Its log, unlike its port, can't be another process's.
        wait_until("the server starts", || {
            has_exited = process.try_wait().unwrap().is_some();
            has_exited || self.log().contains("Ready to accept connections")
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
