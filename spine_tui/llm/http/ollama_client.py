"""Imports the `ollama` package safely. It is slow to import, so import this on first use."""

import os

__all__ = ["AsyncClient", "ResponseError", "ShowResponse"]

_READ_ON_IMPORT = ("OLLAMA_HOST", "SSL_CERT_FILE", "SSL_CERT_DIR")

try:
    from ollama import AsyncClient, ResponseError, ShowResponse
except Exception:
    # Its import builds a client from the environment, which fails on `::1` or a SOCKS proxy.
    _names = [n for n in os.environ if n in _READ_ON_IMPORT or n.lower().endswith("_proxy")]
    _hidden = {name: os.environ.pop(name) for name in _names}
    try:
        from ollama import AsyncClient, ResponseError, ShowResponse
    finally:
        os.environ.update(_hidden)
