"""Where the page is: the host in its links, the names that it answers to, and its certificate."""

import ipaddress
import os
import socket
import ssl
from datetime import UTC, datetime
from typing import NamedTuple, NoReturn

import psutil

from prioq_gui.common.errors import BadInputError
from prioq_gui.common.wording import explain_os_error
from prioq_gui.service.off_thread import off_thread
from prioq_gui.store.phone import PhoneFile

_CERTIFICATE_BYTES = 1024 * 1024
# Wi-Fi is likeliest in the first, and 172.16/12 is mostly for containers.
_LIKELIEST = ("192.168.", "10.")


class Site(NamedTuple):
    listen: str
    host: str
    names: frozenset[str]
    tls: ssl.SSLContext | None

    def answers_to(self, host: str) -> bool:
        """Any number will do, since only a name can be pointed here by someone else's page."""
        return _is_number(host) or host.rstrip(".") in self.names


async def find_site(settings: PhoneFile) -> Site:
    listen, tls, certified = settings.listen, None, list[str]()
    own = socket.gethostname().lower()
    short = own.partition(".")[0]
    if settings.certificate:
        tls, certified = await off_thread(settings.certificate, _load, settings)
        host = _certified_host(listen, own, certified)
    else:
        host = listen or await off_thread("", _network_address)
    names = {"localhost", own, short, f"{short}.local", listen, host, *certified} - {""}
    return Site(listen, host, frozenset(names), tls)


def _is_number(host: str) -> bool:
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return False
    return True


def _network_address() -> str:
    """A number, since a phone seldom knows a computer's name."""
    up = {name for name, state in psutil.net_if_stats().items() if state.isup}
    found = [
        each.address
        for name, addresses in psutil.net_if_addrs().items()
        for each in addresses
        if name in up and each.family == socket.AF_INET
        if not each.address.startswith(("127.", "169.254."))
    ]
    likely = (each for start in (*_LIKELIEST, "") for each in found if each.startswith(start))
    return next(likely, "127.0.0.1")


def _certified_host(listen: str, own: str, certified: list[str]) -> str:
    """A browser takes the certificate only under a name that is in it."""
    for name in (listen, own):
        if name in certified or f"*.{name.partition('.')[2]}" in certified:
            return name
    exact = [name for name in certified if not name.startswith("*")]
    return exact[0] if exact else certified[0].replace("*", own.partition(".")[0], 1)


def _load(settings: PhoneFile) -> tuple[ssl.SSLContext, list[str]]:
    path, key = settings.certificate, settings.key or settings.certificate

    def refuse_password() -> NoReturn:
        raise BadInputError(f"The key in {key} has a password. Give a copy that has none.")

    for each in (path, key):
        if not (os.path.isabs(each) and os.path.isfile(each)):
            raise BadInputError(f"There is no file {each}.")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.minimum_version = ssl.TLSVersion.TLSv1_2
    try:
        names = _names_in(path)
        context.load_cert_chain(path, key, refuse_password)
    except ssl.SSLError:
        raise BadInputError(
            f"{key} does not hold the PEM key of that certificate. Give the file that does."
        ) from None
    except OSError as error:
        raise BadInputError(explain_os_error(error, key)) from None
    return context, names


def _names_in(path: str) -> list[str]:
    from cryptography import x509

    with open(path, "rb") as file:
        text = file.read(_CERTIFICATE_BYTES)
    try:
        certificate = x509.load_pem_x509_certificate(text)
        extensions = [each.value for each in certificate.extensions]
    except ValueError:
        raise BadInputError(f"{path} is not a certificate in PEM form.") from None
    if (end := certificate.not_valid_after_utc) < datetime.now(UTC):
        raise BadInputError(f"The certificate {path} ran out on {end:%Y-%m-%d}. Renew it.")
    names = [
        str(name.value).lower()
        for each in extensions
        if isinstance(each, x509.SubjectAlternativeName)
        for name in each
        if isinstance(name, x509.DNSName | x509.IPAddress)
    ]
    if not names:
        raise BadInputError(
            f"The certificate {path} has no subject alternative name, so phones would refuse it."
        )
    return names
