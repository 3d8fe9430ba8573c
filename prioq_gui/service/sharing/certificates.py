"""Making keys and certificates, as PEM text. Imported only when one is needed."""

from datetime import UTC, datetime
from typing import NamedTuple

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519
from cryptography.x509.oid import NameOID

# Trust ends by revoking, not by a date, and a computer with a wrong clock must still get in.
ALWAYS = datetime(2000, 1, 1, tzinfo=UTC), datetime(9999, 12, 31, tzinfo=UTC)


class Identity(NamedTuple):
    key: str
    certificate: str


def make_identity(name: str) -> Identity:
    """A new key, and a certificate that it has signed itself."""
    key = ec.generate_private_key(ec.SECP256R1())
    subject = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, name)])
    certificate = x509.CertificateBuilder(
        subject, subject, key.public_key(), x509.random_serial_number(), *ALWAYS
    ).sign(key, hashes.SHA256())
    return Identity(key_text(key), certificate.public_bytes(serialization.Encoding.PEM).decode())


def key_text(key: ec.EllipticCurvePrivateKey | ed25519.Ed25519PrivateKey) -> str:
    form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    return key.private_bytes(*form, serialization.NoEncryption()).decode()
