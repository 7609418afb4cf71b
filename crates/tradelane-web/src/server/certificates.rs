//! The certificates that browsers are shown: the server's own, which rotate, or an operator's, which is read again when it changes.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rcgen::{CertificateParams, KeyPair, PKCS_ECDSA_P256_SHA256};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, PrivatePkcs8KeyDer};
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;
use sha2::{Digest, Sha256};
use tradelane_quic::ServerKey;

use super::config::{Certificate, WebError};

/// A certificate is valid for this long before its use and after, for players whose clocks are wrong. With six days of use that
/// makes 13 days, and a browser takes no certificate by its hash that is valid for more than 14.
const CLOCK_MARGIN: Duration = Duration::from_secs(84 * 3600);

/// rustls deprecates ring for lacking post-quantum key exchange. `tradelane-quic` says why it is used.
#[allow(deprecated)]
pub(super) fn provider() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// The certificates of one moment.
#[derive(Clone)]
pub(super) struct Current {
    pub shown: Arc<CertifiedKey>,
    /// The SHA-256 of the last self-signed certificate, of the one that is shown and of the next. A page is told the last two, and
    /// so can still connect if the certificate changes in between.
    hashes: Vec<String>,
    /// What these were made from. They are made again when that changes.
    version: Version,
}

#[derive(Clone, PartialEq)]
enum Version {
    /// When the shown certificate's use began, in seconds since 1970.
    UsedFrom(u64),
    Contents([Vec<u8>; 2]),
}

impl Current {
    pub fn offered_hashes(&self) -> &[String] {
        self.hashes.get(1..).unwrap_or_default()
    }

    pub fn has_hash(&self, hash: &str) -> bool {
        self.hashes.iter().any(|own| own == hash)
    }
}

struct Source {
    certificate: Certificate,
    /// The server's key, in PKCS #8.
    key: Vec<u8>,
}

pub(super) struct Certificates {
    source: Source,
    current: Mutex<Current>,
    /// The last error, so that it is logged once.
    error: Mutex<Option<String>>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn read(path: &Path) -> Result<Vec<u8>, String> {
    std::fs::read(path).map_err(|cause| format!("cannot read {}: {cause}", path.display()))
}

impl Source {
    /// Returns `None` if the certificates would be those of the `known` version.
    fn load(&self, now: SystemTime, known: Option<&Version>) -> Result<Option<Current>, String> {
        match &self.certificate {
            Certificate::SelfSigned { folder, rotate_every } => {
                let period_s = (*rotate_every).min(Certificate::LONGEST_USE).as_secs().max(1);
                let start_s = now.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs() / period_s * period_s;
                let starts_s = [start_s.saturating_sub(period_s), start_s, start_s + period_s];
                (known != Some(&Version::UsedFrom(start_s)))
                    .then(|| self.self_signed(starts_s, folder.as_deref()))
                    .transpose()
            }
            Certificate::Files { chain, key } => {
                let contents = [read(chain)?, read(key)?];
                let is_known = matches!(known, Some(Version::Contents(known)) if *known == contents);
                (!is_known).then(|| from_pem([chain, key], contents)).transpose()
            }
        }
    }

    fn self_signed(&self, starts_s: [u64; 3], folder: Option<&Path>) -> Result<Current, String> {
        let paths = starts_s.map(|start_s| folder.map(|folder| folder.join(format!("{start_s}.der"))));
        let mut all = Vec::new();
        for (start_s, path) in starts_s.into_iter().zip(&paths) {
            // A file that is damaged, or is of an earlier key, is replaced.
            all.push(match path.as_deref().and_then(|path| self.with_key(read(path).ok()?).ok()) {
                Some(stored) => stored,
                None => self.sign_and_store(start_s, path.as_deref())?,
            });
        }
        let stored =
            folder.and_then(|folder| folder.read_dir().ok()).into_iter().flatten().flatten().map(|entry| entry.path());
        let is_ours = |path: &PathBuf| {
            path.file_name().and_then(|name| name.to_str()?.strip_suffix(".der")?.parse::<u64>().ok()).is_some()
        };
        stored
            .filter(|path| is_ours(path) && !paths.iter().flatten().any(|kept| kept == path))
            .for_each(|old| _ = std::fs::remove_file(old));
        let hashes = all.iter().map(|certificate| hex::encode(Sha256::digest(&certificate.cert[0]))).collect();
        Ok(Current { shown: all.swap_remove(1).into(), hashes, version: Version::UsedFrom(starts_s[1]) })
    }

    fn with_key(&self, certificate: Vec<u8>) -> Result<CertifiedKey, rustls::Error> {
        CertifiedKey::from_der(vec![certificate.into()], PrivatePkcs8KeyDer::from(self.key.clone()).into(), &provider())
    }

    fn sign_and_store(&self, start_s: u64, path: Option<&Path>) -> Result<CertifiedKey, String> {
        let sign = || -> Result<CertifiedKey, Box<dyn std::error::Error>> {
            let key = Some(KeyPair::try_from(&self.key[..])?).filter(|key| key.algorithm() == &PKCS_ECDSA_P256_SHA256);
            let (mut params, start) =
                (CertificateParams::new(["tradelane".into()])?, UNIX_EPOCH + Duration::from_secs(start_s));
            params.not_before = time::OffsetDateTime::from(start) - CLOCK_MARGIN;
            params.not_after = time::OffsetDateTime::from(start) + Certificate::LONGEST_USE + CLOCK_MARGIN;
            // Firefox refuses a certificate that has the issuer and the serial number of another.
            params.serial_number = Some((getrandom::u64().map_err(|cause| cause.to_string())? >> 1).into());
            Ok(self.with_key(params.self_signed(&key.ok_or("the server's key is not ECDSA P-256")?)?.der().to_vec())?)
        };
        let signed = sign().map_err(|cause| format!("cannot make a certificate for browsers: {cause}"))?;
        if let Some(path) = path
            && let Err(cause) =
                std::fs::create_dir_all(path.with_file_name("")).and_then(|()| std::fs::write(path, &signed.cert[0]))
        {
            tracing::warn!(
                "The next start will make another certificate, as {} cannot be written: {cause}",
                path.display()
            );
        }
        Ok(signed)
    }
}

fn from_pem(paths: [&Path; 2], contents: [Vec<u8>; 2]) -> Result<Current, String> {
    let [chain_path, key_path] = paths.map(Path::display);
    // Some editors start a file with a byte order mark.
    let [chain, key] = contents.each_ref().map(|bytes| bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes));
    let chain =
        CertificateDer::pem_slice_iter(chain).collect::<Result<Vec<_>, _>>().ok().filter(|chain| !chain.is_empty());
    let chain = chain.ok_or_else(|| {
        format!("{chain_path} is not a certificate in PEM, which starts with -----BEGIN CERTIFICATE-----")
    })?;
    let key = PrivateKeyDer::from_pem_slice(key)
        .map_err(|_| format!("{key_path} is not a private key in PEM with no password"))?;
    let shown = CertifiedKey::from_der(chain, key, &provider()).map_err(|cause| match cause {
        rustls::Error::InconsistentKeys(_) => {
            format!("{key_path} is not the key of the first certificate in {chain_path}")
        }
        cause => format!("cannot use {chain_path} with {key_path}: {cause}"),
    })?;
    Ok(Current { shown: shown.into(), hashes: Vec::new(), version: Version::Contents(contents) })
}

impl Certificates {
    pub fn open(certificate: Certificate, key: &ServerKey, now: SystemTime) -> Result<Self, WebError> {
        let source = Source { certificate, key: key.to_pkcs8() };
        let current = source.load(now, None).map_err(WebError::Certificate)?.expect("no version is known yet");
        Ok(Self { source, current: current.into(), error: Mutex::default() })
    }

    pub fn current(&self) -> MutexGuard<'_, Current> {
        lock(&self.current)
    }

    pub fn is_self_signed(&self) -> bool {
        matches!(self.source.certificate, Certificate::SelfSigned { .. })
    }

    /// Moves on to the certificate for a time, or to what the files now hold. If that fails, the old one stays.
    pub fn refresh(&self, now: SystemTime) {
        let known = self.current().version.clone();
        let outcome = self.source.load(now, Some(&known));
        let error = outcome.as_ref().err().cloned();
        if let Some(error) =
            error.as_ref().filter(|_| std::mem::replace(&mut *lock(&self.error), error.clone()) != error)
        {
            tracing::warn!("The certificate for browsers stays as it was: {error}");
        }
        if let Ok(Some(new)) = outcome {
            (*self.current(), *lock(&self.error)) = (new, None);
            tracing::info!("Browsers are shown a new certificate");
        }
    }
}

impl std::fmt::Debug for Certificates {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.source.certificate.fmt(f)
    }
}

impl ResolvesServerCert for Certificates {
    fn resolve(&self, _: ClientHello) -> Option<Arc<CertifiedKey>> {
        Some(self.current().shown.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const DAY: Duration = Duration::from_secs(24 * 3600);

    fn shown_hash(certificates: &Certificates) -> String {
        hex::encode(Sha256::digest(&certificates.current().shown.cert[0]))
    }

    #[test]
    fn what_a_page_was_told_holds_for_six_days_through_rotations_and_restarts() {
        let (folder, key) = (tempfile::tempdir().unwrap(), ServerKey::generate().unwrap());
        let open = |key, now| Certificates::open(Certificate::kept_in(Some(folder.path().into())), key, now).unwrap();
        let day = |number: u32| UNIX_EPOCH + DAY * (20_000 + number);
        let (mut certificates, mut told, mut shown) = (open(&key, day(0)), Vec::new(), Vec::new());
        for today in 0..60 {
            if today % 5 == 0 {
                certificates = open(&key, day(today))
            } else {
                certificates.refresh(day(today))
            }
            told.push(certificates.current().offered_hashes().to_vec());
            shown.push(shown_hash(&certificates));
            for hashes in told.iter().rev().take(7) {
                assert!(hashes.contains(&shown_hash(&certificates)), "on day {today}");
                assert!(hashes.iter().all(|hash| certificates.current().has_hash(hash)), "on day {today}");
            }
            assert_eq!(folder.path().read_dir().unwrap().count(), 3);
        }
        shown.dedup();
        assert_eq!(shown.len(), 11);

        let other_key = ServerKey::generate().unwrap();
        assert!(!shown.contains(&shown_hash(&open(&other_key, day(59)))));
        folder.path().read_dir().unwrap().for_each(|entry| std::fs::write(entry.unwrap().path(), "torn").unwrap());
        assert_eq!(shown_hash(&open(&key, day(59))), shown_hash(&open(&key, day(59))));
    }

    #[test]
    fn an_operators_files_are_followed_but_never_to_a_pair_that_does_not_work() {
        let folder = tempfile::tempdir().unwrap();
        let [chain, key] = ["chain.pem", "key.pem"].map(|name| folder.path().join(name));
        let [first, second] = [(); 2].map(|()| rcgen::generate_simple_self_signed(["game.example".into()]).unwrap());
        let files = Certificate::Files { chain: chain.clone(), key: key.clone() };
        let open = || Certificates::open(files.clone(), &ServerKey::generate().unwrap(), UNIX_EPOCH);
        for (chain_text, key_text, cause) in [
            (String::new(), first.signing_key.serialize_pem(), "chain.pem is not a certificate in PEM"),
            (first.cert.pem(), first.cert.pem(), "key.pem is not a private key"),
            (first.cert.pem(), second.signing_key.serialize_pem(), "key.pem is not the key of the first certificate"),
        ] {
            std::fs::write(&chain, chain_text).and(std::fs::write(&key, key_text)).unwrap();
            assert!(open().unwrap_err().to_string().contains(cause), "{}", open().unwrap_err());
        }

        std::fs::write(&key, format!("\u{feff}{}", first.signing_key.serialize_pem().replace('\n', "\r\n"))).unwrap();
        let certificates = open().unwrap();
        let shown_after = |path: &Path, text: String| {
            std::fs::write(path, text).unwrap();
            certificates.refresh(UNIX_EPOCH);
            certificates.current().shown.cert[0].clone()
        };
        assert_eq!(&shown_after(&chain, second.cert.pem()), first.cert.der());
        assert_eq!(&shown_after(&key, second.signing_key.serialize_pem()), second.cert.der());
        assert!(certificates.current().offered_hashes().is_empty());
    }
}
