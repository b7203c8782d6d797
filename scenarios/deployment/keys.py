"""A private certificate authority, the server's certificate, and the stations' keys."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PrivateFormat, PublicFormat

from common.errors import InputError
from common.files import write_text
from scenarios.address import LOOPBACK, Address
from scenarios.deployment.folders import ServerFolder

AUTHORITY = x509.Name.from_rfc4514_string("CN=jamwatch authority")
SERVER = x509.Name.from_rfc4514_string("CN=jamwatch server")
AUTHORITY_DAYS, SERVER_DAYS = 20 * 365, 5 * 365
SIGNS_CERTIFICATES = x509.KeyUsage(False, False, False, False, False, True, True, False, False)


def certify(server: ServerFolder, address: Address) -> None:
    """Issue the server's certificate anew. The authority is made once, since every station holds a copy."""
    if not server.authority.exists():
        key = _new_key(server.authority_key, PrivateFormat.PKCS8)
        draft = _draft(AUTHORITY, key, key, AUTHORITY_DAYS).add_extension(SIGNS_CERTIFICATES, critical=True)
        _sign(draft.add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True), key, server.authority)
    authority = _load_key(server.authority_key)
    key = _load_key(server.key) if server.key.exists() else _new_key(server.key, PrivateFormat.PKCS8)
    # Flower's own processes reach the SuperLink on loopback, and check its certificate too.
    names = [x509.IPAddress(a.ip) if a.ip else x509.DNSName(a.host) for a in {address, address._replace(host=LOOPBACK)}]
    draft = _draft(SERVER, key, authority, SERVER_DAYS).add_extension(x509.SubjectAlternativeName(names), False)
    _sign(draft.add_extension(x509.ExtendedKeyUsage([x509.OID_SERVER_AUTH]), False), authority, server.certificate)


def new_station_key(private: Path, public: Path) -> None:
    key = _new_key(private, PrivateFormat.OpenSSH).public_key()
    write_text(public, key.public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH).decode() + "\n")


def registered_form(public: bytes) -> bytes:
    """A station's public key as the SuperLink knows it."""
    key = serialization.load_ssh_public_key(public)
    return key.public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)


def _new_key(path: Path, form: PrivateFormat) -> ec.EllipticCurvePrivateKey:
    key = ec.generate_private_key(ec.SECP384R1())
    write_text(path, key.private_bytes(Encoding.PEM, form, serialization.NoEncryption()).decode(), mode=0o600)
    return key


def _load_key(path: Path) -> ec.EllipticCurvePrivateKey:
    try:
        key = serialization.load_pem_private_key(path.read_bytes(), password=None)
    except OSError, ValueError:
        raise InputError(f"{path} is missing or damaged: restore it, or deploy afresh to another --out") from None
    assert isinstance(key, ec.EllipticCurvePrivateKey)
    return key


def _draft(
    subject: x509.Name, key: ec.EllipticCurvePrivateKey, authority: ec.EllipticCurvePrivateKey, days: int
) -> x509.CertificateBuilder:
    start = datetime.now(UTC) - timedelta(days=1)
    return (
        x509.CertificateBuilder(
            AUTHORITY, subject, key.public_key(), x509.random_serial_number(), start, start + timedelta(days=days)
        )
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(authority.public_key()), critical=False)
    )


def _sign(draft: x509.CertificateBuilder, authority: ec.EllipticCurvePrivateKey, path: Path) -> None:
    write_text(path, draft.sign(authority, hashes.SHA384()).public_bytes(Encoding.PEM).decode())
