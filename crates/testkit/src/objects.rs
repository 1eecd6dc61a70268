//! SeaweedFS as an S3 server that demands credentials.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::process::{Child, Command, Output, Stdio};

use tempfile::TempDir;

use crate::server::free_port;
use crate::{certificates, wait_until};

pub const BUCKET: &str = "s3://tests";
pub const KEY_ID: &str = "skewless-key-id";
pub const SECRET: &str = "skewless-secret-key";

const ENDPOINT: &str = "AWS_ENDPOINT_URL";
/// Set in the process that [`on_s3`] starts, to the server's `https` endpoint.
const TLS_ENDPOINT: &str = "SKEWLESS_TEST_TLS_ENDPOINT";

/// Runs the calling test again, in a process whose environment leads to a server of its own.
///
/// Stores are set up from the environment, which tests in one process would have to share.
pub fn on_s3(test: impl FnOnce()) {
    if std::env::var_os(TLS_ENDPOINT).is_some() {
        return test();
    }
    let (server, thread) = (Seaweed::start(), std::thread::current());
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args([thread.name().unwrap(), "--exact", "--nocapture"]);
    for (name, _) in std::env::vars_os() {
        let text = name.to_string_lossy().to_uppercase();
        if text.starts_with("AWS_") || text.ends_with("_PROXY") {
            command.env_remove(name);
        }
    }
    command.env("AWS_ACCESS_KEY_ID", KEY_ID).env("AWS_SECRET_ACCESS_KEY", SECRET);
    command.env(ENDPOINT, &server.endpoint).env(TLS_ENDPOINT, &server.tls_endpoint);
    let Output { stdout, stderr, .. } =
        command.env("SSL_CERT_FILE", server.file("ca.pem")).output().unwrap();
    let said = String::from_utf8_lossy(&stdout) + String::from_utf8_lossy(&stderr);
    assert!(said.contains("test result: ok. 1 passed"), "{said}");
}

pub fn endpoint() -> String {
    std::env::var(ENDPOINT).expect("this runs within `on_s3`")
}

pub fn tls_endpoint() -> String {
    std::env::var(TLS_ENDPOINT).expect("this runs within `on_s3`")
}

/// Stores an object with curl, which shares no code with what is being tested.
pub fn put(key: &str, bytes: impl AsRef<[u8]>) {
    // A server that has just started can fail a write, as S3 may at any time.
    let put = || curl("PUT", &object_url(key), bytes.as_ref()).is_some();
    wait_until(&format!("{key} is stored"), put);
}

pub fn get(key: &str) -> Option<Vec<u8>> {
    curl("GET", &object_url(key), &[])
}

fn object_url(key: &str) -> String {
    let escape = |byte: u8| match byte.is_ascii_alphanumeric() || b"-_.~/".contains(&byte) {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02X}"),
    };
    format!("{}/tests/{}", endpoint(), key.bytes().map(escape).collect::<String>())
}

fn curl(method: &str, url: &str, body: &[u8]) -> Option<Vec<u8>> {
    let mut command = Command::new("curl");
    command.args([
        "--silent",
        "--fail",
        "--noproxy",
        "*",
        "--max-time",
        "20",
        "--request",
        method,
        url,
    ]);
    command.args(["--aws-sigv4", "aws:amz:us-east-1:s3", "--user", &format!("{KEY_ID}:{SECRET}")]);
    command.args(["--header", "x-amz-content-sha256: UNSIGNED-PAYLOAD", "--data-binary", "@-"]);
    command.args(["--header", "Content-Type: application/octet-stream"]);
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().expect("curl is installed");
    child.stdin.take().unwrap().write_all(body).unwrap();
    let output = child.wait_with_output().unwrap();
    output.status.success().then_some(output.stdout)
}

struct Seaweed {
    folder: TempDir,
    endpoint: String,
    tls_endpoint: String,
    process: Child,
}

impl Seaweed {
    fn start() -> Seaweed {
        // Another test may take a port between its choice and its use.
        let mut server = Seaweed::launch();
        for _ in 0..4 {
            if server.becomes_ready() {
                return server;
            }
            server = Seaweed::launch();
        }
        let is_ready = server.becomes_ready();
        assert!(
            is_ready,
            "weed did not start:\n{}",
            fs::read_to_string(server.file("log")).unwrap()
        );
        server
    }

    fn launch() -> Seaweed {
        let folder = TempDir::new().unwrap();
        certificates::write(folder.path());
        let identities = format!(
            r#"{{"identities": [{{"name": "tests", "actions": ["Admin", "Read", "Write", "List"],
                "credentials": [{{"accessKey": "{KEY_ID}", "secretKey": "{SECRET}"}}]}}]}}"#
        );
        fs::write(folder.path().join("s3.json"), identities).unwrap();
        let (port, tls_port) = (free_port(), free_port());
        let mut command = Command::new("weed");
        command.args(
            "-logtostderr server -dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false \
             -master.peers=none -master.volumeSizeLimitMB=128 -volume.max=64 -volume.minFreeSpace=0 \
             -filer -filer.localSocket=filer.sock -s3 -s3.localSocket=s3.sock -s3.config=s3.json \
             -s3.port.iceberg=0 -s3.cert.file=cert.pem -s3.key.file=key.pem"
                .split_whitespace(),
        );
        command.args([format!("-s3.port={port}"), format!("-s3.port.https={tls_port}")]);
        for part in ["master", "volume", "filer"] {
            command.arg(format!("-{part}.port={}", free_port()));
        }
        for part in ["master", "volume", "filer", "s3"] {
            command.arg(format!("-{part}.port.grpc={}", free_port()));
        }
        let log = File::create(folder.path().join("log")).unwrap();
        command.current_dir(folder.path()).stdout(log.try_clone().unwrap()).stderr(log);
        let process = command.spawn().unwrap_or_else(|error| panic!("can't run `weed`: {error}"));
        let (endpoint, tls_endpoint) =
            (format!("http://127.0.0.1:{port}"), format!("https://127.0.0.1:{tls_port}"));
        Seaweed { folder, endpoint, tls_endpoint, process }
    }

    /// Returns once its bucket takes writes, or it has exited.
    fn becomes_ready(&mut self) -> bool {
        let (bucket, mut has_exited) = (format!("{}/tests", self.endpoint), false);
        wait_until("weed starts", || {
            std::thread::sleep(std::time::Duration::from_millis(100));
            has_exited = self.process.try_wait().unwrap().is_some();
            has_exited || {
                curl("PUT", &bucket, &[]);
                curl("PUT", &format!("{bucket}/ready"), b"yes").is_some()
            }
        });
        !has_exited
    }

    fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }
}

impl Drop for Seaweed {
    fn drop(&mut self) {
        drop(self.process.kill().and_then(|()| self.process.wait()));
    }
}
