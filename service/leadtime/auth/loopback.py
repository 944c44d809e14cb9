"""Who gets in while no key has ever been made: programs on this machine, and the service's own pages."""

import re
from functools import lru_cache
from ipaddress import ip_address

from starlette.types import Scope

from leadtime.errors import Forbidden

_MEND = (
    "Make a key with `leadtime keys create NAME --role admin`, and send it as `Authorization: Bearer KEY`."
)
_PROXY_HEADERS = frozenset((b"forwarded", b"x-forwarded-for", b"x-forwarded-host", b"x-real-ip"))
_HOST = re.compile(rb"(?:\[(?P<ipv6>[0-9a-f:.]+)\]|(?P<name>[0-9a-z.]+))(?::[0-9]+)?")


def check_local(scope: Scope) -> None:
    headers = dict(scope["headers"])
    client = scope.get("client")
    if not client or not is_loopback(client[0]) or not _PROXY_HEADERS.isdisjoint(headers):
        raise Forbidden(
            f"With no keys, Leadtime answers only its own machine, and not through a proxy. {_MEND}"
        )
    # Another site can point its own name at 127.0.0.1, but the browser still sends that name as the Host.
    host = headers.get(b"host", b"").lower()
    if not _is_loopback_host(host):
        raise Forbidden(f"With no keys, the Host must be localhost or a loopback address. {_MEND}")
    origin = headers.get(b"origin")
    if origin is not None and origin.lower() != b"http://" + host:
        raise Forbidden(f"With no keys, Leadtime refuses a web page from another Origin. {_MEND}")


@lru_cache(maxsize=64)
def is_loopback(address: str) -> bool:
    try:
        return ip_address(address.removeprefix("::ffff:")).is_loopback
    except ValueError:
        return False


@lru_cache(maxsize=64)
def _is_loopback_host(host: bytes) -> bool:
    match = _HOST.fullmatch(host)
    if match is None:
        return False
    name = (match["ipv6"] or match["name"]).decode()
    return name == "localhost" or is_loopback(name)
