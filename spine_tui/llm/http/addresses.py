"""A server's address, as people type it."""

import ipaddress

import httpx

from spine_tui.llm.provider import ModelError

_LOCAL_NAMES = (".localhost", ".local", ".lan", ".internal", ".home.arpa", ".ts.net")


def api_url(address: str, setting: str) -> str:
    """A bare server means its `/v1`."""
    address = address.strip().strip("\"'")
    try:
        url = httpx.URL(address if "://" in address else f"http://{address}")
    except (ValueError, httpx.InvalidURL):
        url = httpx.URL()
    # The address is never quoted: a mistaken one may hold a key.
    if url.userinfo or url.query:
        raise ModelError(f"{setting} has a password or a query in it. Give a key as `api_key`.")
    if url.scheme not in ("http", "https") or not url.host or not 0 < (url.port or 1) < 2**16:
        raise ModelError(f"{setting} is not a URL. Write it like http://localhost:8080/v1.")
    if "://" not in address and not is_local(url.host):
        url = url.copy_with(scheme="https")
    path = url.path.rstrip("/").removesuffix("/chat/completions")
    return str(url.copy_with(path=path or "/v1", fragment=None))


def is_local(host: str) -> bool:
    try:
        return not ipaddress.ip_address(host).is_global
    except ValueError:
        return "." not in host or host.endswith(_LOCAL_NAMES)
