"""Which certificates our HTTP clients trust."""

import ssl

import httpx


def trusted() -> ssl.SSLContext:
    """Those of httpx or SSL_CERT_FILE, and also the system's, where a company installs its own authority."""
    context = httpx.create_ssl_context()
    context.load_default_certs()
    return context
