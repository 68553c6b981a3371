import socket
import ssl

import pytest


def assert_refuses_strangers(address):
    """The port speaks TLS, and hangs up on a client with no certificate."""
    context = ssl.create_default_context()
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    with (
        socket.create_connection(address, 10) as plain,
        context.wrap_socket(plain) as secure,
        pytest.raises(ssl.SSLError, match="CERTIFICATE_REQUIRED"),
    ):
        secure.recv(1)


def assert_only_tls_beyond(loopback, ports):
    for address in ports:
        if address[0] != loopback:
            assert address[0].startswith("127."), f"{address} is open to other machines"
            assert_refuses_strangers(address)
