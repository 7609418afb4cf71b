//! A database's URL, and the TLS that it asks for.

use std::net::IpAddr;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use rustls::RootCertStore;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres_rustls::MakeRustlsConnect;

/// No message has the URL in it, as that may hold a password.
const ADVICE: &str = "write it as postgres://USER:PASSWORD@HOST/DATABASE";

/// Where a database is, and how to reach it.
#[derive(Clone)]
pub(crate) struct Target {
    pub config: Config,
    pub tls: MakeRustlsConnect,
}

fn is_local(host: &Host) -> bool {
    match host {
        Host::Tcp(name) => name == "localhost" || name.parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback()),
        #[cfg(unix)]
        Host::Unix(_) => true,
    }
}

fn roots(file: Option<&str>) -> Result<RootCertStore, String> {
    let certificates = match file.filter(|&file| file != "system") {
        Some(file) => {
            let read = CertificateDer::pem_file_iter(file).and_then(Iterator::collect::<Result<Vec<_>, _>>);
            read.map_err(|cause| format!("cannot read the sslrootcert {file}: {cause}"))?
        }
        None => rustls_native_certs::load_native_certs().certs,
    };
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(certificates);
    Some(roots)
        .filter(|roots| !roots.is_empty())
        .ok_or("there is no certificate to trust: name a PEM file with sslrootcert".into())
}

impl Target {
    /// Reads a URL as libpq does, but for its TLS. That is on unless the database is on this machine or `sslmode` is `disable`, and
    /// it always checks the certificate and its name.
    pub fn parse(url: &str) -> Result<Self, String> {
        let (base, query) = url.trim().split_once('?').unwrap_or((url.trim(), ""));
        if !base.starts_with("postgres://") && !base.starts_with("postgresql://") {
            return Err(format!("the database's URL has no scheme, or another's: {ADVICE}"));
        }
        let value_of = |key: &str| {
            query.split('&').find_map(|pair| Some(percent_decode_str(pair.strip_prefix(key)?).decode_utf8_lossy()))
        };
        let (mode, root_file) = (value_of("sslmode="), value_of("sslrootcert="));
        let others = query.split('&').filter(|pair| !pair.starts_with("sslmode=") && !pair.starts_with("sslrootcert="));
        let mut config: Config = format!("{base}?{}", Vec::from_iter(others).join("&")).parse().map_err(
            |cause: tokio_postgres::Error| {
                format!(
                    "the database's URL is not understood, for {}: {ADVICE}",
                    std::error::Error::source(&cause).unwrap_or(&cause)
                )
            },
        )?;
        if config.get_hosts().is_empty() {
            return Err(format!("the database's URL has no host: {ADVICE}"));
        }
        let has_tls = match mode.as_deref() {
            Some("disable") => false,
            Some("require" | "verify-ca" | "verify-full") => true,
            None | Some("allow" | "prefer") => root_file.is_some() || !config.get_hosts().iter().all(is_local),
            Some(_) => return Err("the database's sslmode is not understood: write verify-full or disable".into()),
        };
        config
            .ssl_mode(if has_tls { SslMode::Require } else { SslMode::Disable })
            .keepalives_idle(Duration::from_secs(30));
        if let Ok(password) = std::env::var("PGPASSWORD")
            && config.get_password().is_none()
        {
            config.password(password);
        }
        config.application_name(config.get_application_name().unwrap_or("tradelane").to_owned());

        // rustls deprecates ring for lacking post-quantum key exchange. The rest of Tradelane has it already, and it needs no CMake.
        #[allow(deprecated)]
        let tls = rustls::ClientConfig::builder_with_provider(rustls::crypto::ring::default_provider().into());
        let roots = if has_tls { roots(root_file.as_deref())? } else { RootCertStore::empty() };
        let tls = tls.with_safe_default_protocol_versions().expect("ring has the default versions");
        Ok(Self { config, tls: MakeRustlsConnect::new(tls.with_root_certificates(roots).with_no_client_auth()) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_database_on_another_machine_gets_tls_unless_it_is_refused_in_so_many_words() {
        let mode = |url| Target::parse(url).map(|target| target.config.get_ssl_mode());
        for local in [
            "postgres://ada@localhost/game",
            " postgresql://[::1]:5433/game\n",
            "postgres://ada@db.example/game?sslmode=disable",
        ] {
            assert_eq!(mode(local), Ok(SslMode::Disable), "{local}");
        }
        for remote in [
            "postgres://db.example/game",
            "postgres://db.example?sslmode=prefer&user=ada",
            "postgres://localhost?sslmode=require",
        ] {
            assert_ne!(mode(remote), Ok(SslMode::Disable), "{remote}");
        }
        for (wrong, cause) in [
            ("ada:secret@db.example/game", "no scheme"),
            ("postgres://ada:secret@/game", "no host"),
            ("postgres://ada:secret@localhost?ssl=true", "unknown option `ssl`"),
            ("postgres://ada:secret@localhost?sslmode=on", "sslmode"),
            ("postgres://ada:secret@localhost?sslrootcert=%2Fno%20such.pem", "/no such.pem"),
        ] {
            let error = mode(wrong).unwrap_err();
            assert!(error.contains(cause) && !error.contains("secret"), "{error}");
        }
    }
}
