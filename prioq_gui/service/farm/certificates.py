"""The farm's certificate. A worker knows it by its key's fingerprint, which invitations hold.

An invitation of 0.1.0 holds none, so an authority that follows from the secret signs it too.
"""

import hashlib
from typing import NamedTuple

from cryptography import x509
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.x509.oid import NameOID

from prioq_gui.service.sharing.certificates import ALWAYS, key_text


class Credentials(NamedTuple):
    """PEM text, or the paths of PEM files."""

    ca: str
    cert: str
    key: str


def credentials_from(secret: str, key: str = "") -> Credentials:
    """Derive the farm's authority from its secret, and have that sign this key or a fresh one."""
    authority = _derived(secret)
    own = _derived(key) if key else Ed25519PrivateKey.generate()
    return Credentials(_certify(authority, authority), _certify(own, authority), key_text(own))


def fingerprint_of(certificate: bytes) -> str:
    """Of the key in a DER certificate, so it stays when the secret is replaced."""
    key = x509.load_der_x509_certificate(certificate).public_key()
    form = serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo
    return hashlib.sha256(key.public_bytes(*form)).hexdigest()


def _derived(secret: str) -> Ed25519PrivateKey:
    return Ed25519PrivateKey.from_private_bytes(hashlib.sha256(secret.encode()).digest())


def _certify(key: Ed25519PrivateKey, authority: Ed25519PrivateKey) -> str:
    is_authority = key is authority
    issuer, subject = (
        x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, name)])
        for name in ("PrioQ farm", "PrioQ farm" if is_authority else "PrioQ farm member")
    )
    certificate = (
        x509.CertificateBuilder(
            issuer, subject, key.public_key(), x509.random_serial_number(), *ALWAYS
        )
        .add_extension(x509.BasicConstraints(is_authority, None), critical=True)
        .sign(authority, None)
    )
    return certificate.public_bytes(serialization.Encoding.PEM).decode()
