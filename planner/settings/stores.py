"""Hadoop's `fs.s3a.*` settings: which store a URL lies in, and how a session reaches it."""

import os
import re

from formats.errors import FileError
from formats.filesystem import S3_SCHEMES
from formats.stores.remote import RemoteStore
from formats.stores.s3 import S3Store
from planner.errors import SemanticError, UnsupportedError
from planner.settings.registry import Settings

_S3_COMPATIBLE = ("cosn", "cos", "oss", "obs", "bos", "tos", "ks3", "r2", "minio")
# What Tencent's and Alibaba's own connectors call the same things.
_OTHER_NAMES = {
    "endpoint": ("bucket.endpoint_suffix",),
    "endpoint.region": ("bucket.region",),
    "access.key": ("userinfo.secretId", "accessKeyId"),
    "secret.key": ("userinfo.secretKey", "accessKeySecret"),
    "encryption.algorithm": ("server-side-encryption-algorithm",),
    "encryption.key": ("server-side-encryption.key",),
}
_ENCRYPTION = {"": "", "AES256": "AES256", "SSE-KMS": "aws:kms"}
_MILLISECONDS = {"": 1, "ms": 1, "s": 1000, "m": 60_000}


def store_for(bucket: str, settings: Settings) -> RemoteStore:
    """Return the store of `scheme://name`. Nothing is contacted yet."""
    scheme, _, name = bucket.partition("://")
    own = "s3a" if scheme in S3_SCHEMES else scheme
    keys = _Keys(settings, (f"fs.{own}.bucket.{name}", f"fs.{own}", f"fs.s3a.bucket.{name}", "fs.s3a"))
    if own not in ("s3a", *_S3_COMPATIBLE) and not _Keys(settings, keys.prefixes[:2]).text("endpoint"):
        return RemoteStore(bucket)
    endpoint = keys.text("endpoint")
    if own != "s3a" and not (endpoint or os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")):
        raise FileError(f"Cannot reach {bucket} without the address of its store. Set fs.{scheme}.endpoint.")
    if endpoint and "://" not in endpoint:
        endpoint = ("http://" if keys.text("connection.ssl.enabled").lower() == "false" else "https://") + endpoint
    if (encryption := _ENCRYPTION.get(keys.text("encryption.algorithm"))) is None:
        raise UnsupportedError("Of the values of fs.s3a.encryption.algorithm, only AES256 and SSE-KMS are supported.")
    options = {
        "endpoint": endpoint,
        "region": keys.text("endpoint.region"),
        "addressing": _addressing(keys.text("path.style.access").lower(), own, endpoint),
        "anonymous": "yes" * keys.text("aws.credentials.provider").endswith("AnonymousAWSCredentialsProvider"),
        "encryption": encryption,
        "encryption_key": keys.text("encryption.key") if encryption == "aws:kms" else "",
        "page": str(keys.number("paging.maximum", 1000)),
        "attempts": str(keys.number("attempts.maximum", 4)),
        "timeout": str(keys.number("connection.timeout", 200_000)),
    }
    secrets = {"key": keys.text("access.key"), "secret": keys.text("secret.key"), "token": keys.text("session.token")}
    if bool(secrets["key"]) != bool(secrets["secret"]):
        raise FileError(f"Cannot reach {bucket}: set both fs.{own}.access.key and fs.{own}.secret.key, or neither.")
    return S3Store(bucket, *(tuple(item for item in group.items() if item[1]) for group in (options, secrets)))


class _Keys:
    def __init__(self, settings: Settings, prefixes: tuple[str, ...]) -> None:
        self._settings = settings
        self.prefixes = prefixes

    def text(self, key: str) -> str:
        names = (f"{prefix}.{name}" for prefix in self.prefixes for name in (key, *_OTHER_NAMES.get(key, ())))
        return next(filter(None, map(self._settings.text, names)), "").strip()

    def number(self, key: str, default: int) -> int:
        if not (found := re.fullmatch(r"([1-9][0-9]{0,8})(ms|s|m|)", self.text(key) or str(default))):
            raise SemanticError(f"fs.s3a.{key} is '{self.text(key)}', but it takes a whole number above 0.")
        return int(found[1]) * _MILLISECONDS[found[2]]


def _addressing(path_style: str, scheme: str, endpoint: str) -> str:
    if path_style:
        return "path" if path_style == "true" else "virtual"
    # The cloud vendors insist on the bucket in the host's name, which a host such as localhost cannot have.
    return "virtual" if scheme not in ("s3a", "minio") and "." in endpoint else "auto"
