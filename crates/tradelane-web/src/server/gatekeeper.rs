//! Which browsers may connect, by either transport: those whose page is allowed, and that took this server for itself.

use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use tradelane::{ChannelBinding, Printable};
use tradelane_quic::ServerKey;
use url::{Host, form_urlencoded};

use super::certificates::Certificates;
use super::config::{Origin, PageOrigin, WebConfig, WebError};
use crate::binding::channel_binding;

/// Anybody can cause refusals, so at most one is logged in this time.
const LOG_EVERY: Duration = Duration::from_secs(60);

/// A browser's request to connect, or for directions.
pub(super) struct Visit<'a> {
    pub query: &'a str,
    /// The `Origin` header, which a page cannot forge.
    pub page: Option<&'a str>,
    /// The address that the request came to.
    pub local_ip: Option<IpAddr>,
}

impl Visit<'_> {
    fn parameter(&self, name: &str) -> Result<String, String> {
        let found = form_urlencoded::parse(self.query.as_bytes()).find(|(key, _)| key == name);
        found.map(|(_, value)| value.into()).ok_or_else(|| format!("the request has no `{name}`"))
    }
}

/// A browser that may connect.
pub(super) struct Admitted {
    /// The server's nonce, which the browser is sent first.
    pub nonce: [u8; 32],
    pub binding: ChannelBinding,
}

pub(super) struct Gatekeeper {
    /// `listen` has the port that was bound.
    pub config: WebConfig,
    pub certificates: Arc<Certificates>,
    /// Set as soon as the UDP socket is bound.
    pub udp_bound: OnceLock<SocketAddr>,
    last_logged: Mutex<Option<Instant>>,
}

fn ip_of(host: &Host) -> Option<IpAddr> {
    match *host {
        Host::Ipv4(ip) => Some(ip.into()),
        Host::Ipv6(ip) => Some(IpAddr::from(ip).to_canonical()),
        Host::Domain(_) => None,
    }
}

fn is_loopback(host: &Host) -> bool {
    *host == Host::Domain("localhost") || ip_of(host).is_some_and(|ip| ip.is_loopback())
}

pub(super) fn host_of(ip: IpAddr) -> Host {
    match ip {
        IpAddr::V4(ip) => Host::Ipv4(ip),
        IpAddr::V6(ip) => Host::Ipv6(ip),
    }
}

fn is_this_machine(host: &Host, visit: &Visit) -> bool {
    is_loopback(host) || ip_of(host).is_some_and(|ip| Some(ip) == visit.local_ip.map(|local| local.to_canonical()))
}

impl Gatekeeper {
    pub fn new(config: WebConfig, key: &ServerKey) -> Result<Self, WebError> {
        let certificates = Certificates::open(config.certificate.clone(), key, SystemTime::now())?.into();
        Ok(Self { config, certificates, udp_bound: OnceLock::new(), last_logged: Mutex::default() })
    }

    /// The `Host` header is no evidence of this, as a relay writes its own.
    fn is_own_site(&self, origin: &Origin, visit: &Visit) -> bool {
        let is_direct = origin.port == self.config.listen.port() && is_this_machine(&origin.host, visit);
        is_direct || self.config.urls.contains(origin)
    }

    fn is_sibling(&self, origin: &Origin) -> bool {
        let is_local_alias =
            |site: &Origin| site.port == origin.port && is_loopback(&site.host) && is_loopback(&origin.host);
        self.config.siblings.any(|site| site == origin || is_local_alias(site))
    }

    fn is_own_udp_port(&self, origin: &Origin, visit: &Visit) -> bool {
        let is_own_host =
            is_this_machine(&origin.host, visit) || self.config.urls.iter().any(|url| url.host == origin.host);
        let is_direct = is_own_host && self.udp_bound.get().is_some_and(|bound| bound.port() == origin.port);
        origin.is_https && (is_direct || self.config.udp_address.as_ref() == Some(origin))
    }

    fn check_page(&self, page: &str, visit: &Visit) -> Result<(), String> {
        let origin = page.parse::<Origin>().ok();
        let is_listed = |allowed: &PageOrigin| {
            *allowed == PageOrigin::Any || Some(allowed) == origin.clone().map(PageOrigin::Only).as_ref()
        };
        match &origin {
            _ if self.config.origins.iter().any(is_listed) => Ok(()),
            Some(origin) if self.is_own_site(origin, visit) || self.is_sibling(origin) => Ok(()),
            Some(origin) => Err(format!(
                "the server takes no players from pages of {origin}. Its operator can allow them with --web-origin {origin}"
            )),
            None => Err("the server takes no players from a page that has no origin".into()),
        }
    }

    fn unknown_name(origin: &Origin) -> String {
        format!(
            "the server does not know itself as {origin}. If that is its address, its operator must give it --web-url {origin}"
        )
    }

    /// Most refusals are for a setting that only the operator can mend.
    pub fn log_refusal(&self, reason: &str) {
        let mut last = self.last_logged.lock().unwrap_or_else(PoisonError::into_inner);
        if last.is_none_or(|at| at.elapsed() >= LOG_EVERY) {
            *last = Some(Instant::now());
            tracing::warn!("A browser was refused: {:.300}", Printable(reason).to_string());
        }
    }

    /// Where a browser should try WebTransport, as JSON, or why it would be refused.
    pub fn directions(&self, visit: &Visit) -> Result<String, String> {
        let site: Origin = visit.parameter("server")?.parse().map_err(|cause: WebError| cause.to_string())?;
        self.is_own_site(&site, visit).then_some(()).ok_or_else(|| Self::unknown_name(&site))?;
        // A page sends no origin to its own site.
        visit.page.map_or(Ok(()), |page| self.check_page(page, visit))?;
        let webtransport =
            self.config.udp_address.clone().or_else(|| self.udp_origin_beside(site)).map(|origin| origin.to_string());
        let certificates = self.certificates.current().offered_hashes().to_vec();
        Ok(serde_json::json!({ "webtransport": webtransport, "certificates": certificates }).to_string())
    }

    fn udp_origin_beside(&self, site: Origin) -> Option<Origin> {
        let bound = self.udp_bound.get()?;
        let host = match (is_loopback(&site.host), bound.ip()) {
            (false, ip) if ip.is_loopback() => return None,
            // A browser tries only one of the addresses of `localhost`. An authority's certificate is for the name, though.
            (true, ip) if self.certificates.is_self_signed() => {
                host_of(if ip.is_unspecified() { [127, 0, 0, 1].into() } else { ip })
            }
            _ => site.host,
        };
        Some(Origin::new(true, host, bound.port()))
    }

    /// Checks a request to connect, or says why it is refused.
    pub fn admit(&self, visit: &Visit) -> Result<Admitted, String> {
        let (server, mut client_nonce, mut nonce) = (visit.parameter("server")?, [0; 32], [0; 32]);
        hex::decode_to_slice(visit.parameter("nonce")?, &mut client_nonce)
            .map_err(|_| "a nonce is 64 hexadecimal digits")?;
        self.check_page(visit.page.unwrap_or_default(), visit)?;
        let mut words = server.split(' ');
        let origin: Origin = words.next().unwrap_or_default().parse().map_err(|cause: WebError| cause.to_string())?;
        if !self.is_own_site(&origin, visit) && !self.is_own_udp_port(&origin, visit) {
            return Err(Self::unknown_name(&origin));
        }
        if !words.all(|hash| self.certificates.current().has_hash(hash)) {
            return Err("the browser would have accepted a certificate that is not this server's".into());
        }
        getrandom::fill(&mut nonce).map_err(|cause| format!("the server has no random numbers: {cause}"))?;
        Ok(Admitted { nonce, binding: channel_binding(&client_nonce, &nonce, &server) })
    }
}
