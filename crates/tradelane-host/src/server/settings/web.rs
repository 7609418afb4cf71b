//! The settings for browsers.

use std::net::{IpAddr, SocketAddr};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use ipnet::IpNet;
use tradelane_web::{Certificate, Origin, PageOrigin, WebConfig};

use super::standard::{OrNone, or_none};
use super::values::defaults;
use crate::parse;

/// Within a world's folder.
const CERTIFICATES_FOLDER: &str = "certificates";

// The settings for browsers. A doc comment here would become the help of each command that has them.
#[derive(clap::Args, Clone, Debug, PartialEq)]
pub(in crate::server) struct WebSettings {
    /// The IP address and TCP port for the game's page, such as 127.0.0.1:8080. With this, browsers can join
    #[arg(long, value_name = "ADDR", default_value = "none", value_parser = address)]
    web: OrNone<SocketAddr>,
    /// The folder that `tradelane-web build` wrote, from the working folder. Its files are public
    #[arg(long, value_name = "DIR", default_value = "web")]
    web_root: PathBuf,
    /// Each address at which players open the page, such as https://game.example. This machine's own IP addresses and localhost need none
    #[arg(long, value_name = "URL", value_delimiter = ',')]
    web_url: Vec<Origin>,
    /// Each other site whose pages may join, such as https://games.example, or * for all
    #[arg(long, value_name = "URL", value_delimiter = ',')]
    web_origin: Vec<PageOrigin>,
    /// Where browsers reach the UDP port, if that is not the page's host and the port of `listen`
    #[arg(long, value_name = "HOST:PORT", value_parser = udp_address)]
    web_udp_address: Option<Origin>,
    /// Each address or range of reverse proxies whose X-Forwarded-For is believed. One on loopback needs no entry
    #[arg(long, value_name = "IP", value_delimiter = ',', value_parser = proxy)]
    web_proxy: Vec<IpNet>,
    /// A certificate chain in PEM, from the working folder, for serving HTTPS with no proxy. It is read again when it changes
    #[arg(long, value_name = "FILE")]
    tls_certificate: Option<PathBuf>,
    /// That certificate's private key, in PEM
    #[arg(long, value_name = "FILE")]
    tls_key: Option<PathBuf>,
}

fn address(text: &str) -> Result<OrNone<SocketAddr>, &'static str> {
    or_none(text, parse::listen_address).map_err(|_| "write none, or an IP address and a port, such as 127.0.0.1:8080")
}

fn udp_address(text: &str) -> Result<Origin, &'static str> {
    let has_port =
        text.trim().rsplit_once(':').is_some_and(|(host, port)| port.parse::<u16>().is_ok() && !host.contains('/'));
    format!("https://{}", text.trim())
        .parse()
        .ok()
        .filter(|_| has_port)
        .ok_or("write a host and a port, such as game.example:7450")
}

fn proxy(text: &str) -> Result<IpNet, &'static str> {
    let text = text.trim();
    text.parse()
        .or_else(|_| text.parse::<IpAddr>().map(IpNet::from))
        .map_err(|_| "write an IP address, or a range such as 10.0.0.0/8")
}

impl WebSettings {
    /// `None` if browsers cannot join.
    pub fn config(&self, world: Option<&Path>) -> Result<Option<WebConfig>> {
        let Self { web, web_root, web_url, web_origin, web_udp_address, web_proxy, tls_certificate, tls_key } =
            self.clone();
        let Some(mut config) = web.0.map(WebConfig::new) else {
            if *self != defaults() {
                tracing::warn!("The settings for browsers do nothing, as `web` is not set");
            }
            return Ok(None);
        };
        (config.root, config.urls, config.origins) = (web_root, web_url, web_origin);
        (config.udp_address, config.proxies) = (web_udp_address, web_proxy);
        config.certificate = match (tls_certificate, tls_key) {
            (Some(chain), Some(key)) => Certificate::Files { chain, key },
            (None, None) => Certificate::kept_in(world.map(|world| world.join(CERTIFICATES_FOLDER))),
            _ => bail!("set both tls_certificate and tls_key, or neither"),
        };
        Ok(Some(config))
    }
}
