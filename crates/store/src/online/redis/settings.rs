//! The online store's URL. No message quotes it, since any part of a mistyped one may be a password.

use std::collections::BTreeMap;
use std::path::Path;

use redis::io::tcp::TcpSettings;
use redis::{
    ClientTlsConfig, ConnectionAddr, ConnectionInfo, IntoConnectionInfo, RedisError, RedisResult,
    TlsCertificates,
};
use skewless_core::{Error, Kind, Result};

use super::topology::Endpoint;

pub(super) struct Settings {
    /// The server that the URL names.
    pub seed: Endpoint,
    info: ConnectionInfo,
}

impl Settings {
    pub fn parse(url: &str) -> Result<Settings> {
        let mut url = redis::parse_redis_url(url)
            .filter(|url| url.fragment().is_none())
            .ok_or_else(|| refuse("it is not a Redis URL"))?;
        let mut files: BTreeMap<_, _> = url.query_pairs().into_owned().collect();
        let [ca, cert, key] = ["ca", "cert", "key"].map(|name| files.remove(name));
        if !files.is_empty() {
            return Err(refuse("its only options are `ca`, `cert` and `key`"));
        }
        url.set_query(None);
        let unusable = |error: RedisError| refuse(&error.to_string());
        let mut info = url.into_connection_info().map_err(unusable)?;
        let (host, port) = match info.addr() {
            ConnectionAddr::Tcp(host, port) | ConnectionAddr::TcpTls { host, port, .. } => {
                (host.as_str().into(), *port)
            }
            _ => return Err(refuse("it names no host")),
        };
        let client_tls = match (read(cert)?, read(key)?) {
            (Some(client_cert), Some(client_key)) => {
                Some(ClientTlsConfig { client_cert, client_key })
            }
            (None, None) => None,
            _ => return Err(refuse("`cert` and `key` go together")),
        };
        if ca.is_some() || client_tls.is_some() {
            let certificates = TlsCertificates { client_tls, root_cert: read(ca)? };
            let client = redis::Client::build_with_tls(info, certificates).map_err(unusable)?;
            info = client.get_connection_info().clone();
        }
        // Without a default, rustls panics in a program that links two providers. Any will do.
        #[allow(
            deprecated,
            reason = "ring has no post-quantum key exchange, but is light to build"
        )]
        drop(rustls::crypto::ring::default_provider().install_default());
        let info = info.set_tcp_settings(TcpSettings::default().set_nodelay(true));
        Ok(Settings { seed: Endpoint { host, port }, info })
    }

    /// The error without the password, which a server that lacks AUTH quotes back. It is kept as
    /// the source only if nothing had to be hidden.
    pub fn failed(&self, error: RedisError) -> Error {
        let whole = error.to_string();
        let text = whole.split(", with args beginning").next().unwrap_or_default();
        let password = self.info.redis_settings().password().filter(|word| !word.is_empty());
        let shown = password.map_or_else(|| text.into(), |password| text.replace(password, "***"));
        match shown == whole {
            true => Error::wrap(Kind::Unavailable, error),
            false => Error::new(Kind::Unavailable, shown),
        }
    }

    /// A client for any node of the store, with the URL's credentials and certificates.
    pub fn client(&self, endpoint: &Endpoint) -> RedisResult<redis::Client> {
        let mut address = self.info.addr().clone();
        if let ConnectionAddr::Tcp(host, port) | ConnectionAddr::TcpTls { host, port, .. } =
            &mut address
        {
            (*host, *port) = (endpoint.host.to_string(), endpoint.port);
        }
        redis::Client::open(self.info.clone().set_addr(address))
    }
}

fn read(path: Option<String>) -> Result<Option<Vec<u8>>> {
    let read = |path: &Path| match path.is_absolute() {
        true => std::fs::read(path).map_err(|error| Error::io("read", path, error)),
        false => Err(refuse("`ca`, `cert` and `key` take absolute paths")),
    };
    path.map(|path| read(Path::new(&path))).transpose()
}

fn refuse(why: &str) -> Error {
    Error::definition(format!("the online store's `url` can't be used: {why}")).hint(
        "write redis://USER:PASSWORD@HOST:PORT/DATABASE, or rediss:// for TLS, and percent-encode the password",
    )
}
