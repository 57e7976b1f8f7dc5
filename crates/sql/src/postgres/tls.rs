//! `sslmode` and `sslrootcert`, with the meaning that libpq gives them.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, ring, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::{Error, Result};

pub(super) fn connector(mode: &str, root_file: Option<&str>) -> Result<(SslMode, MakeRustlsConnect)> {
    // Any public authority will sign for anyone's own name, so the system's roots prove nothing without the name.
    let system_roots = root_file == Some("system") || (root_file.is_none() && mode.starts_with("verify-"));
    let ssl_mode = match mode {
        "disable" => SslMode::Disable,
        "allow" | "prefer" if !system_roots => SslMode::Prefer,
        "allow" | "prefer" | "require" | "verify-ca" | "verify-full" => SslMode::Require,
        _ => {
            return Err(Error::Fault(format!(
                "sslmode is disable, prefer, require, verify-ca or verify-full, not {mode}"
            )));
        }
    };
    let certificates = match root_file {
        _ if system_roots => Some(rustls_native_certs::load_native_certs().certs),
        Some(file) => Some(
            CertificateDer::pem_file_iter(file)
                .and_then(Iterator::collect)
                .map_err(|error| Error::Fault(format!("cannot read sslrootcert {file}: {error}")))?,
        ),
        None => None,
    };
    if certificates.as_ref().is_some_and(Vec::is_empty) {
        let place = root_file.filter(|_| !system_roots).unwrap_or("the system's store");
        return Err(Error::Fault(format!("there is no PEM certificate in {place}; name a file with sslrootcert")));
    }
    let roots = certificates.map(|certificates| {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(certificates.clone());
        (roots, certificates)
    });
    #[expect(deprecated, reason = "ring has no post-quantum key exchange, but builds quickly and everywhere")]
    let provider = Arc::new(ring::default_provider());
    let checks_name = system_roots || mode == "verify-full";
    let verifier = Verifier { roots, checks_name, algorithms: provider.signature_verification_algorithms };
    let config = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .map_err(|error| Error::Fault(error.to_string()))?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier))
        .with_no_client_auth();
    Ok((ssl_mode, MakeRustlsConnect::new(config)))
}

#[derive(Debug)]
struct Verifier {
    roots: Option<(RootCertStore, Vec<CertificateDer<'static>>)>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

type Verdict<T> = Result<T, rustls::Error>;

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Verdict<ServerCertVerified> {
        if let Some((roots, trusted)) = &self.roots {
            let is_trusted_itself = trusted.iter().any(|root| root.as_ref() == certificate.as_ref());
            let certificate = ParsedCertificate::try_from(certificate)?;
            // A self-signed certificate usually calls itself an authority, which rustls refuses of a server's own.
            if !is_trusted_itself {
                verify_server_cert_signed_by_trust_anchor(
                    &certificate,
                    roots,
                    intermediates,
                    now,
                    self.algorithms.all,
                )?;
            }
            if self.checks_name {
                verify_server_name(&certificate, name)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        by: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Verdict<HandshakeSignatureValid> {
        verify_tls12_signature(message, by, signed, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        by: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Verdict<HandshakeSignatureValid> {
        verify_tls13_signature(message, by, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
