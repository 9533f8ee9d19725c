"""Certificates: each source's own trust, the cause of a refusal, and old servers."""

import ctypes
import socket
import ssl
import threading
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import certifi
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from freshcrawl.config.certificates import read_ca_file
from freshcrawl.errors import ConfigError
from tests.support.site import article_html

KEY = ec.generate_private_key(ec.SECP256R1())


def issue(name, issuer, address=None, days=1):
    """Return a certificate for an address, or else one that may sign others."""
    now = datetime.now(UTC)
    subject, signer = (x509.Name.from_rfc4514_string(f"CN={each}") for each in (name, issuer))
    valid = (now - timedelta(days=5), now + timedelta(days=days))
    builder = x509.CertificateBuilder(
        signer, subject, KEY.public_key(), x509.random_serial_number(), *valid
    ).add_extension(x509.BasicConstraints(ca=not address, path_length=None), True)
    if address:
        names = x509.SubjectAlternativeName([x509.IPAddress(ip_address(address))])
        builder = builder.add_extension(names, False)
    return builder.sign(KEY, hashes.SHA256())


INTERMEDIATE = issue("intermediate", "root")


def server_file(folder, address="127.0.0.1", days=1):
    path = folder / f"{address}-{days}.pem"
    key = KEY.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    path.write_bytes(issue("site", "intermediate", address, days).public_bytes(Encoding.PEM) + key)
    return path


@pytest.fixture
def old_server(tmp_path):
    """The URL of an article on a server without secure renegotiation, which OpenSSL cannot be."""
    gnutls = ctypes.CDLL("libgnutls.so.30")  # apt itself needs it
    credentials, path = ctypes.c_void_p(), bytes(server_file(tmp_path))
    gnutls.gnutls_certificate_allocate_credentials(ctypes.byref(credentials))
    assert gnutls.gnutls_certificate_set_x509_key_file(credentials, path, path, 1) == 0
    page = article_html("From an old server")
    answer = f"HTTP/1.0 200 OK\r\nContent-Length: {len(page)}\r\n\r\n{page}".encode()

    def reply(connection):
        session, buffer = ctypes.c_void_p(), ctypes.create_string_buffer(4096)
        gnutls.gnutls_init(ctypes.byref(session), 1)  # as a server
        priority = b"NORMAL:-VERS-TLS1.3:%DISABLE_SAFE_RENEGOTIATION"
        gnutls.gnutls_priority_set_direct(session, priority, None)
        gnutls.gnutls_credentials_set(session, 1, credentials)
        gnutls.gnutls_transport_set_int2(session, connection.fileno(), connection.fileno())
        if gnutls.gnutls_handshake(session) == 0:
            gnutls.gnutls_record_recv(session, buffer, ctypes.c_size_t(4096))
            gnutls.gnutls_record_send(session, answer, ctypes.c_size_t(len(answer)))
            gnutls.gnutls_bye(session, 1)

    def serve():
        with suppress(OSError):
            while True:
                with listener.accept()[0] as connection:
                    reply(connection)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        with (
            socket.create_connection(listener.getsockname()) as plain,
            pytest.raises(ssl.SSLError, match="LEGACY_RENEGOTIATION"),
        ):
            ssl.create_default_context().wrap_socket(plain, server_hostname="127.0.0.1")
        yield f"https://127.0.0.1:{listener.getsockname()[1]}/news/1.html"
        listener.shutdown(socket.SHUT_RDWR)


def test_each_source_has_its_own_trust_and_a_refusal_names_its_cause(
    project, new_site, old_server, tmp_path
):
    def site_with(**certificate):
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(server_file(tmp_path, **certificate))
        site = new_site(tls=tls)
        site.news(1)
        return site

    (project.write("seeds/issuer.crt", "")).write_bytes(INTERMEDIATE.public_bytes(Encoding.DER))
    trust, unchecked, trusted, plain = (
        'ca_file = "issuer.crt"',
        site_with(),
        site_with(),
        new_site(),
    )
    project.source("trusted", trusted, trust)
    project.source("unchecked", unchecked, "verify_certificates = false")
    project.source("strict", site_with())
    project.source("expired", site_with(days=-1), trust)
    project.source("elsewhere", site_with(address="127.0.0.9"), trust)
    project.write("seeds/old.toml", f'start_urls = "{old_server}"\n{trust}')
    project.write("seeds/plain.toml", f'start_urls = "https://{plain.host}/"')
    project.write("seeds/lost.toml", f'start_urls = "{trusted.url()}"\nca_file = "lost.pem"')

    project.crawl("sources", status=2, RETRY_TIMES=0, DOWNLOAD_TIMEOUT=5)

    stored = [old_server, trusted.url("/news/1.html"), unchecked.url("/news/1.html")]
    assert project.urls() == sorted(stored)
    said = {each["name"]: str(each["problems"]) for each in project.json("doctor")["sources"]}
    assert "intermediate certificate" in said["strict"] and "ca_file" in said["strict"]
    assert "has expired" in said["expired"]
    assert "for another host" in said["elsewhere"]
    assert "the TLS handshake failed" in said["plain"]
    assert "ca_file: cannot read" in said["lost"]


def test_certifis_roots_are_trusted_where_the_system_has_none():
    from OpenSSL import SSL, crypto

    from freshcrawl.network.tls import add_trust

    context = SSL.Context(SSL.TLS_CLIENT_METHOD)
    roots = read_ca_file(certifi.where(), None)
    root = max(roots, key=crypto.X509.get_notAfter)
    with pytest.raises(crypto.X509StoreContextError):
        crypto.X509StoreContext(context.get_cert_store(), root).verify_certificate()
    add_trust(context, [])
    crypto.X509StoreContext(context.get_cert_store(), root).verify_certificate()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
def test_a_ca_file_is_read_as_editors_save_it(tmp_path, encoding):
    text = "# 证书\n" + INTERMEDIATE.public_bytes(Encoding.PEM).decode()
    (tmp_path / "ca.pem").write_bytes(text.replace("\n", " \r\n").encode(encoding))
    (read,) = read_ca_file(str(tmp_path / "ca.pem"), None)
    assert read.to_cryptography() == INTERMEDIATE
    (tmp_path / "ca.pem").write_bytes(text[:200].encode(encoding))
    with pytest.raises(ConfigError, match="holds no certificate"):
        read_ca_file(str(tmp_path / "ca.pem"), None)
