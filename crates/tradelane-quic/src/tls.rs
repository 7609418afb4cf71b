//! TLS 1.3 in which a server is known by its key.

use std::fmt;
use std::sync::{Arc, OnceLock};

use quinn_proto::crypto::rustls::{QuicClientConfig, QuicServerConfig};
use rustls::client::Resumption;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{CryptoProvider, WebPkiSupportedAlgorithms, ring, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::{ClientHello, ParsedCertificate, ResolvesServerCert};
use rustls::sign::CertifiedKey;
use rustls::version::TLS13;
use rustls::{CertificateError, DigitallySignedStruct, SignatureScheme};

use crate::error::QuicError;
use crate::key::{Fingerprint, ServerKey, Trust};
use crate::webtransport::{self, Acceptor};

/// Has no version: the engine compares versions itself, so that it can report which differ.
const ALPN: &[u8] = b"tradelane";
const RING_HAS_TLS13: &str = "ring has the TLS 1.3 suites that QUIC needs";

/// rustls deprecates ring for lacking post-quantum key exchange. Post-quantum keys would spread the handshake over more
/// packets, each of which can be lost.
#[allow(deprecated)]
fn provider() -> CryptoProvider {
    ring::default_provider()
}

/// Shows a browser the certificate that is for browsers, and any other client the server's own.
struct CertificateResolver {
    own: Arc<CertifiedKey>,
    browsers: Option<Arc<dyn Acceptor>>,
}

impl fmt::Debug for CertificateResolver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CertificateResolver").finish_non_exhaustive()
    }
}

impl ResolvesServerCert for CertificateResolver {
    fn resolve(&self, hello: ClientHello) -> Option<Arc<CertifiedKey>> {
        let is_native = hello.alpn().into_iter().flatten().any(|protocol| protocol == ALPN);
        Some(
            self.browsers
                .as_ref()
                .filter(|_| !is_native)
                .map_or_else(|| self.own.clone(), |browsers| browsers.certificate()),
        )
    }
}

pub(crate) fn server(key: &ServerKey, browsers: Option<Arc<dyn Acceptor>>) -> Result<Arc<QuicServerConfig>, QuicError> {
    let (certificate, private_key) = key.self_signed_certificate()?;
    let own = CertifiedKey::from_der(vec![certificate], private_key, &provider()).map_err(QuicError::key)?.into();
    let protocols = [ALPN].into_iter().chain(browsers.is_some().then_some(webtransport::ALPN));
    let builder = rustls::ServerConfig::builder_with_provider(provider().into());
    let builder = builder.with_protocol_versions(&[&TLS13]).expect(RING_HAS_TLS13).with_no_client_auth();
    let mut config = builder.with_cert_resolver(Arc::new(CertificateResolver { own, browsers }));
    config.alpn_protocols = protocols.map(Vec::from).collect();
    config.send_tls13_tickets = 0;
    Ok(Arc::new(config.try_into().expect(RING_HAS_TLS13)))
}

/// The configuration for one connection attempt, and the verifier that records the key that the server presents.
pub(crate) fn client(trust: Trust) -> (Arc<QuicClientConfig>, Arc<KeyVerifier>) {
    let provider = provider();
    let verifier = Arc::new(KeyVerifier {
        trust,
        presented_key: OnceLock::new(),
        algorithms: provider.signature_verification_algorithms,
    });
    let builder = rustls::ClientConfig::builder_with_provider(provider.into());
    let builder = builder.with_protocol_versions(&[&TLS13]).expect(RING_HAS_TLS13);
    let mut config = builder.dangerous().with_custom_certificate_verifier(verifier.clone()).with_no_client_auth();
    config.alpn_protocols = vec![ALPN.into()];
    config.resumption = Resumption::disabled();
    (Arc::new(config.try_into().expect(RING_HAS_TLS13)), verifier)
}

/// Ignores a certificate's names, dates and issuer. The signature check proves that the server holds the key.
#[derive(Debug)]
pub(crate) struct KeyVerifier {
    trust: Trust,
    pub presented_key: OnceLock<Fingerprint>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for KeyVerifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        _: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let presented_key = Fingerprint::of(&ParsedCertificate::try_from(certificate)?.subject_public_key_info());
        self.presented_key.get_or_init(|| presented_key);
        match self.trust {
            Trust::Key(trusted) if trusted != presented_key => {
                Err(CertificateError::ApplicationVerificationFailure.into())
            }
            Trust::Key(_) | Trust::AnyKey => Ok(ServerCertVerified::assertion()),
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
