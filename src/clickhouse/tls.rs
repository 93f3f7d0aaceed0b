//! Whom the client trusts.

use std::sync::Arc;

use rustls::{
    DigitallySignedStruct, SignatureScheme,
    client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
    crypto::{self, WebPkiSupportedAlgorithms},
    pki_types::{CertificateDer, ServerName, UnixTime, pem::PemObject},
};

pub fn tls_config(
    is_used: bool,
    verifies: bool,
    ca: Option<String>,
) -> std::result::Result<rustls::ClientConfig, Box<dyn std::error::Error>> {
    #[allow(deprecated, reason = "ring builds without CMake")]
    let provider = crypto::ring::default_provider();
    let (algorithms, mut roots) = (provider.signature_verification_algorithms, rustls::RootCertStore::empty());
    let builder = rustls::ClientConfig::builder_with_provider(provider.into()).with_safe_default_protocol_versions()?;
    if !verifies {
        return Ok(builder
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(AnyCertificate(algorithms)))
            .with_no_client_auth());
    }
    if let Some(ca) = ca {
        CertificateDer::pem_file_iter(ca)?
            .try_for_each(|certificate| Ok::<_, Box<dyn std::error::Error>>(roots.add(certificate?)?))?;
        (!roots.is_empty()).then_some(()).ok_or("it has none")?;
    } else if is_used {
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    }
    Ok(builder.with_root_certificates(roots).with_no_client_auth())
}

/// For `tls_verify => false`.
#[derive(Debug)]
struct AnyCertificate(WebPkiSupportedAlgorithms);

type TlsResult<T> = std::result::Result<T, rustls::Error>;

impl ServerCertVerifier for AnyCertificate {
    fn verify_server_cert(
        &self,
        _: &CertificateDer,
        _: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        _: UnixTime,
    ) -> TlsResult<ServerCertVerified> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> TlsResult<HandshakeSignatureValid> {
        crypto::verify_tls12_signature(message, certificate, signed, &self.0)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> TlsResult<HandshakeSignatureValid> {
        crypto::verify_tls13_signature(message, certificate, signed, &self.0)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_schemes()
    }
}
