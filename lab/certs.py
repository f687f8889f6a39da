"""Throwaway certificates."""

import datetime
import ipaddress
import socket
import ssl
from dataclasses import dataclass
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa

Key = ec.EllipticCurvePrivateKey | rsa.RSAPrivateKey


@dataclass(frozen=True)
class Identity:
    """A certificate and its key."""

    certificate: x509.Certificate
    key: Key

    @property
    def pem(self) -> bytes:
        return self.certificate.public_bytes(serialization.Encoding.PEM)

    @property
    def key_pem(self) -> bytes:
        # PKCS #1 for RSA and SEC 1 for EC, which is what cert-manager writes by default.
        form = serialization.PrivateFormat.TraditionalOpenSSL
        return self.key.private_bytes(serialization.Encoding.PEM, form, serialization.NoEncryption())

    def write(self, folder: Path) -> tuple[Path, Path]:
        """Write tls.crt and tls.key, and return their paths."""
        certificate, key = folder / "tls.crt", folder / "tls.key"
        certificate.write_bytes(self.pem)
        key.write_bytes(self.key_pem)
        return certificate, key


def _alternative_name(host: str) -> x509.GeneralName:
    return x509.IPAddress(ipaddress.ip_address(host)) if host[0].isdigit() else x509.DNSName(host)


def issue(*hosts: str, issuer: Identity | None = None, key: Key | None = None) -> Identity:
    """A server's certificate for `hosts` or, with none, an authority's. It is self-signed unless there is an issuer."""
    key = key or ec.generate_private_key(ec.SECP256R1())
    serial, now = x509.random_serial_number(), datetime.datetime.now(datetime.UTC)
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, f"lab-{serial:x}")])
    signer = issuer.key if issuer else key
    builder = (
        x509.CertificateBuilder()
        .subject_name(subject)
        .issuer_name(issuer.certificate.subject if issuer else subject)
        .public_key(key.public_key())
        .serial_number(serial)
        .not_valid_before(now - datetime.timedelta(hours=1))
        .not_valid_after(now + datetime.timedelta(days=30))
        .add_extension(x509.BasicConstraints(ca=not hosts, path_length=None), critical=True)
        # Python verifies strictly from 3.13 on, and wants these extensions.
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()), critical=False)
        .add_extension(x509.KeyUsage(True, False, False, False, False, not hosts, False, False, False), critical=True)
    )
    if hosts:
        builder = builder.add_extension(x509.SubjectAlternativeName(map(_alternative_name, hosts)), critical=False)
    return Identity(builder.sign(signer, hashes.SHA256()), key)


def presented(address: tuple[str, int], trusted: bytes, host: str | None = None) -> x509.Certificate:
    """The certificate that a server presents in a new handshake, which fails unless it chains to `trusted`."""
    context = ssl.create_default_context(cadata=trusted.decode())
    with socket.create_connection(address, timeout=10) as plain:
        with context.wrap_socket(plain, server_hostname=host or address[0]) as connection:
            return x509.load_der_x509_certificate(connection.getpeercert(binary_form=True) or b"")
