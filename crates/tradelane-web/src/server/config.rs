//! What a [`WebServer`](super::WebServer) is made with.

use std::fmt;
use std::io;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::{Arc, PoisonError, RwLock};
use std::time::Duration;

use ipnet::IpNet;
use tradelane_quic::QuicError;
use url::{Host, Url};

/// A [`WebServer`](super::WebServer)'s settings.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct WebConfig {
    /// The IP address and TCP port for the page and for WebSockets.
    pub listen: SocketAddr,
    /// The folder that `tradelane-web build` wrote. Every file in it is public, but for those whose names start with a dot. `web` by default.
    pub root: PathBuf,
    /// The addresses at which players reach this server, such as `https://game.example`. `localhost` and the machine's own IP
    /// addresses need no entry. A browser that has used any other is refused, as its login may have been relayed.
    pub urls: Vec<Origin>,
    /// Other sites whose pages may join.
    pub origins: Vec<PageOrigin>,
    /// The sites of the game's other servers. Their pages may join too, as players are handed over from there.
    pub siblings: Siblings,
    /// Where browsers reach the UDP port, as an `https` origin. By default that is the page's host, and the port that is bound.
    pub udp_address: Option<Origin>,
    /// The reverse proxies, besides any on loopback, whose `X-Forwarded-For` says where a player is.
    pub proxies: Vec<IpNet>,
    /// What browsers know the server by.
    pub certificate: Certificate,
}

impl WebConfig {
    /// The default settings, with an address to listen on.
    pub fn new(listen: SocketAddr) -> Self {
        let (urls, origins, siblings, udp_address, proxies) = Default::default();
        Self {
            listen,
            root: "web".into(),
            urls,
            origins,
            siblings,
            udp_address,
            proxies,
            certificate: Certificate::kept_in(None),
        }
    }

    /// Fails if a file or a folder is within the folder that is served.
    pub fn check_private(&self, private: &Path) -> Result<(), WebError> {
        match private.canonicalize().ok().zip(self.root.canonicalize().ok()) {
            Some((private, root)) if private.starts_with(&root) => Err(WebError::PrivateFile { private, root }),
            _ => Ok(()),
        }
    }
}

/// What browsers know a server by.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Certificate {
    /// The server signs certificates for WebTransport with its own key, and tells each page their hashes. The page and the WebSocket
    /// are plain HTTP, which is for this machine, a local network or a reverse proxy.
    SelfSigned {
        /// Where they are kept, so that a restart does not change them.
        folder: Option<PathBuf>,
        /// How long each is used, from 1 s to 6 days.
        rotate_every: Duration,
    },
    /// One from a certificate authority, for HTTPS and WebTransport. The files are read again when they change.
    Files {
        /// The certificate and then its issuers, in PEM.
        chain: PathBuf,
        /// Its private key, in PEM.
        key: PathBuf,
    },
}

impl Certificate {
    pub(super) const LONGEST_USE: Duration = Duration::from_secs(6 * 24 * 3600);

    /// Self-signed certificates, each of which is used for six days.
    pub fn kept_in(folder: Option<PathBuf>) -> Self {
        Self::SelfSigned { folder, rotate_every: Self::LONGEST_USE }
    }
}

/// A scheme, a host and a port, as in `https://game.example`. It is parsed from any URL there.
#[derive(Clone, Debug, Eq)]
pub struct Origin {
    pub(super) is_https: bool,
    pub(super) host: Host,
    pub(super) port: u16,
    /// The rest of the URL that it was parsed from, for showing that again.
    pub(super) path: String,
}

impl Origin {
    pub(super) fn new(is_https: bool, host: Host, port: u16) -> Self {
        Self { is_https, host, port, path: String::new() }
    }
}

impl PartialEq for Origin {
    fn eq(&self, other: &Self) -> bool {
        (self.is_https, &self.host, self.port) == (other.is_https, &other.host, other.port)
    }
}

impl FromStr for Origin {
    type Err = WebError;

    fn from_str(text: &str) -> Result<Self, WebError> {
        let read = |url: Url| {
            let (host, port) = (url.host()?.to_owned(), url.port_or_known_default()?);
            let is_plain = ["http", "https"].contains(&url.scheme()) && !host.to_string().contains(['*', ',']);
            let path = Some(url.path()).filter(|&path| path != "/").unwrap_or_default().into();
            is_plain.then(|| Self { is_https: url.scheme() == "https", host, port, path })
        };
        Url::parse(text.trim()).ok().and_then(read).ok_or(WebError::BadOrigin)
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (scheme, usual_port) = if self.is_https { ("https", 443) } else { ("http", 80) };
        write!(f, "{scheme}://{}", self.host)?;
        if self.port == usual_port { Ok(()) } else { write!(f, ":{}", self.port) }
    }
}

/// The pages that may join a server.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PageOrigin {
    /// Those of every site. It is parsed from `*`.
    Any,
    /// Those of one.
    Only(Origin),
}

impl FromStr for PageOrigin {
    type Err = WebError;

    fn from_str(text: &str) -> Result<Self, WebError> {
        if text.trim() == "*" { Ok(Self::Any) } else { text.parse().map(Self::Only) }
    }
}

/// A list of sites that can change while a server runs. A clone is another handle to the same list.
#[derive(Clone, Debug, Default)]
pub struct Siblings(Arc<RwLock<Vec<Origin>>>);

impl Siblings {
    /// Replaces the list.
    pub fn set(&self, sites: Vec<Origin>) {
        *self.0.write().unwrap_or_else(PoisonError::into_inner) = sites;
    }

    pub(super) fn any(&self, is_it: impl Fn(&Origin) -> bool) -> bool {
        self.0.read().unwrap_or_else(PoisonError::into_inner).iter().any(is_it)
    }
}

/// Why a server for browsers could not be made.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum WebError {
    /// The UDP socket could not be set up.
    #[error(transparent)]
    Quic(#[from] QuicError),
    /// The TCP socket or its thread could not be set up.
    #[error("cannot open TCP {address} for browsers: {cause}")]
    Socket {
        /// The local address.
        address: SocketAddr,
        /// What the system said.
        cause: io::Error,
    },
    /// Text is not an [`Origin`].
    #[error("write one site's address with its scheme, such as https://game.example")]
    BadOrigin,
    /// The folder to serve holds something private, such as a key.
    #[error("{} would be public, as it is within the web root {}: serve another folder", private.display(), root.display())]
    PrivateFile {
        /// What must not be served.
        private: PathBuf,
        /// [`WebConfig::root`].
        root: PathBuf,
    },
    /// A certificate could not be made, read or used.
    #[error("{0}")]
    Certificate(String),
}
