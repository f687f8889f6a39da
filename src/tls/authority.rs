//! The self-managed CA: making it, reading it back, and issuing certificates from it.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair, KeyUsagePurpose,
};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use time::OffsetDateTime;

/// Certificates are dated back by this many seconds, for an API server whose clock is behind ours.
const BACKDATE: i64 = 3600;

/// The span for which a certificate was issued, in Unix seconds.
#[derive(Debug, Clone, Copy)]
pub struct Life {
    issued: i64,
    pub expires: i64,
}

impl Life {
    pub fn starting(now: i64, lifetime: Duration) -> Self {
        Self { issued: now, expires: now.saturating_add_unsigned(lifetime.as_secs()) }
    }

    /// Whether two thirds have passed of this life or, if the setting has been shortened since, of `lifetime`.
    pub fn is_due(self, now: i64, lifetime: Duration) -> bool {
        let expires = self.expires.min(Self::starting(self.issued, lifetime).expires);
        now >= expires - (expires - self.issued).max(0) / 3
    }

    fn params(self, hosts: &[String], name: &str) -> Result<CertificateParams> {
        let mut params = CertificateParams::new(hosts)?;
        params.distinguished_name.push(DnType::CommonName, name);
        params.not_before = OffsetDateTime::from_unix_timestamp(self.issued - BACKDATE)?;
        params.not_after = OffsetDateTime::from_unix_timestamp(self.expires)?;
        Ok(params)
    }
}

pub struct Authority {
    pub certificate: CertificateDer<'static>,
    pub life: Life,
    issuer: Issuer<'static, KeyPair>,
}

impl Authority {
    /// A new CA's certificate and key, in PEM.
    pub fn generate(life: Life) -> Result<(String, String)> {
        let key = KeyPair::generate()?;
        let mut params = life.params(&[], &format!("volwarden CA {}", life.issued))?;
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        Ok((params.self_signed(&key)?.pem(), key.serialize_pem()))
    }

    pub fn parse(certificate: &[u8], key: &[u8]) -> Result<Self> {
        let certificate = CertificateDer::from_pem_slice(certificate).ok().context("there is no PEM certificate")?;
        let key = PrivateKeyDer::from_pem_slice(key).ok().context("there is no PEM private key")?;
        let key = KeyPair::try_from(&key).context("the key is not a supported PKCS #8 key")?;
        let (_, parsed) = x509_parser::parse_x509_certificate(&certificate).context("the certificate is malformed")?;
        ensure!(parsed.is_ca(), "the certificate is not a CA's");
        ensure!(*parsed.public_key().subject_public_key.data == *key.public_key_raw(), "the key is another CA's");
        parsed.verify_signature(None).context("the certificate is not signed by its own key")?;
        let validity = parsed.validity();
        let life = Life { issued: validity.not_before.timestamp() + BACKDATE, expires: validity.not_after.timestamp() };
        let issuer = Issuer::from_ca_cert_der(&certificate, key)?;
        Ok(Self { certificate, life, issuer })
    }

    /// A server's certificate and its key, which is new and never leaves this process.
    pub fn issue(&self, hosts: &[String], life: Life) -> Result<(CertificateDer<'static>, PrivateKeyDer<'static>)> {
        let key = KeyPair::generate()?;
        let mut params = Life { expires: life.expires.min(self.life.expires), ..life }.params(hosts, "volwarden")?;
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        params.use_authority_key_identifier_extension = true;
        Ok((params.signed_by(&key, &self.issuer)?.into(), key.into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOUR: Duration = Duration::from_secs(3600);
    const NOW: i64 = 1_800_000_000;

    fn generate() -> (String, String) {
        Authority::generate(Life::starting(NOW, 3 * HOUR)).unwrap()
    }

    fn authority() -> Authority {
        let (certificate, key) = generate();
        Authority::parse(certificate.as_bytes(), key.as_bytes()).unwrap()
    }

    #[test]
    fn a_stored_ca_is_due_after_two_thirds_of_its_life() {
        let life = authority().life;
        assert!(!life.is_due(NOW + 7199, 3 * HOUR));
        assert!(life.is_due(NOW + 7200, 3 * HOUR));
    }

    #[test]
    fn the_shorter_of_the_life_and_the_setting_counts() {
        let life = authority().life;
        assert!(life.is_due(NOW + 2400, HOUR));
        assert!(life.is_due(NOW + 7200, 100 * HOUR));
    }

    #[test]
    fn a_leaf_never_outlives_its_ca() {
        let (leaf, _) = authority().issue(&["a.b.svc".into()], Life::starting(NOW, 24 * HOUR)).unwrap();
        let (_, leaf) = x509_parser::parse_x509_certificate(&leaf).unwrap();
        assert_eq!(leaf.validity().not_after.timestamp(), NOW + 3 * 3600);
    }

    #[test]
    fn the_key_of_another_ca_is_refused() {
        let error = Authority::parse(generate().0.as_bytes(), generate().1.as_bytes()).err().unwrap();
        assert_eq!(error.to_string(), "the key is another CA's");
    }
}
