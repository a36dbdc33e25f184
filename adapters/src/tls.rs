//! TLS client settings: the system's roots, or one pinned certificate.

use std::{path::Path, sync::Arc};

use clawmcp_domain::{Problem, gateway::Trust};
use rustls::{
    ClientConfig, DigitallySignedStruct, SignatureScheme,
    client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
    crypto::{self, CryptoProvider},
    pki_types::{CertificateDer, ServerName, UnixTime, pem::PemObject},
};

use crate::files;

const MAX_PEM_BYTES: u64 = 1 << 20;

pub fn gateway_config(trust: &Trust) -> Result<ClientConfig, Problem> {
    let provider = Arc::new(crypto::aws_lc_rs::default_provider());
    let pinned = |fingerprint| Arc::new(Pinned { fingerprint, provider: provider.clone() });
    let verifier: Arc<dyn ServerCertVerifier> = match trust {
        Trust::Pinned(fingerprint) => pinned(fingerprint.hex().to_owned()),
        Trust::CertificateFile(path) => pinned(sha256_hex(&read_certificate(path)?)),
        Trust::SystemRoots => {
            Arc::new(rustls_platform_verifier::Verifier::new(provider.clone()).map_err(unusable)?)
        }
    };
    let builder =
        ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    Ok(builder
        .map_err(unusable)?
        .dangerous()
        .with_custom_certificate_verifier(verifier)
        .with_no_client_auth())
}

fn unusable(error: rustls::Error) -> Problem {
    Problem::new(
        format!("TLS cannot be set up: {error}"),
        "Install the system's CA certificates, or set SSL_CERT_FILE.",
    )
}

fn read_certificate(path: &Path) -> Result<CertificateDer<'static>, Problem> {
    CertificateDer::from_pem_slice(files::read_text(path, MAX_PEM_BYTES)?.as_bytes()).map_err(
        |_| Problem::new(format!("{} holds no certificate", path.display()), "Give a PEM file."),
    )
}

pub fn sha256_hex(bytes: &[u8]) -> String {
    hex::encode(aws_lc_rs::digest::digest(&aws_lc_rs::digest::SHA256, bytes))
}

/// Accepts one certificate, whatever its name or issuer, from a server that holds its key.
#[derive(Debug)]
struct Pinned {
    fingerprint: String,
    provider: Arc<CryptoProvider>,
}

impl ServerCertVerifier for Pinned {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        match sha256_hex(certificate) {
            seen if seen == self.fingerprint => Ok(ServerCertVerified::assertion()),
            seen => Err(rustls::Error::General(format!(
                "the certificate's fingerprint {seen} is not the pinned one"
            ))),
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(
            message,
            certificate,
            signature,
            &self.provider.signature_verification_algorithms,
        )
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(
            message,
            certificate,
            signature,
            &self.provider.signature_verification_algorithms,
        )
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.provider.signature_verification_algorithms.supported_schemes()
    }
}
