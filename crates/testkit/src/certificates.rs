//! A private CA, and a certificate that it has signed for 127.0.0.1.

use std::path::Path;
use std::process::Command;

/// Writes `ca.pem`, `cert.pem` and `key.pem`. The certificate suits a server or a client.
pub fn write(folder: &Path) {
    let create = |arguments: &str| {
        let common = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2";
        let mut openssl = Command::new("openssl");
        openssl.current_dir(folder).args(common.split(' ')).args(arguments.split_whitespace());
        let output = openssl.output().expect("`openssl` is on PATH");
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    };
    create("-subj /CN=authority -keyout ca-key.pem -out ca.pem");
    create(
        "-subj /CN=server -keyout key.pem -out cert.pem -CA ca.pem -CAkey ca-key.pem \
         -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1",
    );
}
