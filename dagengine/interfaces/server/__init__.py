"""HiveServer2 and WebHCat over `UserSession`, and a client of the first.

listener -> transport -> calls -> sessions -> operations -> spool -> columns
"""

from formats.errors import HiveError

try:
    import thriftpy2  # noqa: F401
except ModuleNotFoundError:
    raise HiveError("The server and its client need an extra: pip install 'dagengine[server]'") from None

from dagengine.interfaces.server.client import Client, Url
from dagengine.interfaces.server.connection import serve_thrift
from dagengine.interfaces.server.failures import Failure
from dagengine.interfaces.server.listener import listening
from dagengine.interfaces.server.protocol import idl
from dagengine.interfaces.server.sessions import Service
from dagengine.interfaces.server.webhcat import serve_webhcat

__all__ = ["Client", "Failure", "Service", "Url", "idl", "listening", "serve_thrift", "serve_webhcat"]
