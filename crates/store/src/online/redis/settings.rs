//! The online store's URL. No message quotes it, since any part of a mistyped one may be a password.

use std::collections::BTreeMap;
use std::path::Path;

use redis::io::tcp::TcpSettings;
use redis::{
    ClientTlsConfig, ConnectionAddr, ConnectionInfo, IntoConnectionInfo, RedisConnectionInfo,
    RedisError, RedisResult, TlsCertificates,
};
use skewless_core::{Error, Kind, Result};

use super::topology::Endpoint;

const SENTINEL_PORT: u16 = 26_379;

pub(super) struct Settings {
    /// The server that the URL names, or its sentinels.
    pub seeds: Vec<Endpoint>,
    pub sentinel: Option<Sentinel>,
    info: ConnectionInfo,
}

pub(super) struct Sentinel {
    /// The name that the sentinels know the primary by.
    pub service: String,
    login: RedisConnectionInfo,
}

impl Settings {
    pub fn parse(url: &str) -> Result<Settings> {
        let Some((scheme, rest)) =
            url.split_once("+sentinel://").filter(|(scheme, _)| !scheme.contains(':'))
        else {
            return Settings::of_server(url, None);
        };
        let (authority, rest) = rest.split_once('/').unwrap_or((rest, ""));
        let (login, hosts) = authority.split_at(authority.rfind('@').map_or(0, |at| at + 1));
        let (service, rest) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
        if service.is_empty() {
            return Err(refuse("it doesn't say which of the sentinels' primaries to use")
                .hint("write redis+sentinel://HOST:PORT,HOST:PORT/NAME"));
        }
        let each = hosts.split(',').map(|host| {
            Settings::of_server(&format!("{scheme}://{login}{host}{rest}"), Some(service))
        });
        let mut all = each.collect::<Result<Vec<_>>>()?;
        let seeds = all.iter().flat_map(|one| one.seeds.clone()).collect();
        Ok(Settings { seeds, ..all.swap_remove(0) })
    }

    /// Reads a URL with one host, which is a sentinel if there is a `service`.
    fn of_server(url: &str, service: Option<&str>) -> Result<Settings> {
        let mut url = redis::parse_redis_url(url)
            .filter(|url| url.fragment().is_none())
            .ok_or_else(|| refuse("it is not a Redis URL"))?;
        let mut options: BTreeMap<_, _> = url.query_pairs().into_owned().collect();
        let [ca, cert, key] = ["ca", "cert", "key"].map(|name| options.remove(name));
        let sentinel = service.map(|service| {
            let mut login = RedisConnectionInfo::default();
            if let Some(user) = options.remove("sentinel_user") {
                login = login.set_username(user);
            }
            if let Some(password) = options.remove("sentinel_password") {
                login = login.set_password(password);
            }
            url.set_port(url.port().or(Some(SENTINEL_PORT))).ok();
            Sentinel { service: service.to_owned(), login }
        });
        if !options.is_empty() {
            return Err(refuse(
                "its only options are `ca`, `cert` and `key`, and for sentinels `sentinel_user` and `sentinel_password`",
            ));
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
        Ok(Settings { seeds: vec![Endpoint { host, port }], sentinel, info })
    }

    /// The error without the password, which a server that lacks AUTH quotes back. It is kept as
    /// the source only if nothing had to be hidden.
    pub fn failed(&self, error: RedisError) -> Error {
        let whole = error.to_string();
        let text = whole.split(", with args beginning").next().unwrap_or_default();
        let logins = self.sentinel.iter().map(|sentinel| &sentinel.login);
        let passwords =
            logins.chain([self.info.redis_settings()]).filter_map(|login| login.password());
        let hide = |text: String, password| text.replace(password, "***");
        let shown = passwords.filter(|word| !word.is_empty()).fold(text.to_owned(), hide);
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
        let info = self.info.clone().set_addr(address);
        redis::Client::open(
            match self.sentinel.as_ref().filter(|_| self.seeds.contains(endpoint)) {
                Some(sentinel) => info.set_redis_settings(sentinel.login.clone()),
                None => info,
            },
        )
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
