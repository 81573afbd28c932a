"""S3 and the stores that speak its protocol. As in Hadoop, an empty directory is an object whose key ends in `/`."""

import io
import os
import threading
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from functools import lru_cache
from typing import Any

from formats.errors import FileError, is_outage
from formats.stores.remote import Options, RemoteStore, version_of
from formats.stores.store import GUARD, REQUESTS_AT_ONCE, Entry, check_guard, in_parallel, reporting

_READ_ATTEMPTS = 3  # in a row that bring no byte
# These bound the memory of all of a process's transfers to about 200 MB. s3fs would take 500 MB for each file.
_PART_BYTES = 8 << 20
_PARTS_OF_AN_UPLOAD = 4
_LARGE_UPLOADS = threading.Semaphore(2)
_DOWNLOADED_PARTS = threading.Semaphore(8)
_SMALL_BYTES = 1 << 20
_KEYS = "set fs.s3a.access.key and fs.s3a.secret.key, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
_OWN_KEYS = "The workers at dagengine.dask.address need their own"
_EXPLANATIONS = {
    "NoSuchBucket": "there is no such bucket. Check its name and fs.s3a.endpoint",
    **dict.fromkeys(
        ("AccessDenied", "403"),
        "access is denied. A change needs the rights to list, read, write and delete, in .Trash too",
    ),
    "NoCredentialsError": f"there are no credentials. To give some, {_KEYS}. {_OWN_KEYS}",
    **dict.fromkeys(
        ("InvalidAccessKeyId", "SignatureDoesNotMatch"), f"the store refused the keys. To change them, {_KEYS}"
    ),
}


class S3Store(RemoteStore):
    def find(self, path: str) -> Entry | None:
        first = next(self._pages(path, Delimiter="/", MaxKeys=1))
        if first and first[0].is_directory and first[0].path != path:
            # SeaweedFS lists a directory for a while after its last object has gone, and counts it against MaxKeys.
            first = next(self._pages(path))
        if first or path == self.bucket:
            return Entry(path, True, 0, ())
        return self._object(path)

    def _children(self, path: str) -> list[Entry]:
        return [each for page in self._pages(path, Delimiter="/") for each in page if each.path != path]

    def _descendants(self, path: str) -> list[Entry]:
        if listed := [each for page in self._pages(path) for each in page]:
            return listed
        return [found] if path != self.bucket and (found := self._object(path)) else []

    def read(self, file: Entry, start: int, end: int) -> bytes:
        """Fail if the object is no longer the one that was listed, so that two versions are never mixed."""
        with self.reporting("read", file.path):
            driver = self._driver
            from fsspec.asyn import sync

            data: bytes = sync(driver.loop, _get, driver, self._address(file.path), file, start, end)
        return data

    def upload(self, local: str, path: str) -> None:
        with self.reporting("write", path), _LARGE_UPLOADS if os.path.getsize(local) > _SMALL_BYTES else nullcontext():
            self._driver.put_file(local, self._name(path), chunksize=_PART_BYTES, max_concurrency=_PARTS_OF_AN_UPLOAD)

    def download(self, path: str, local: str) -> None:
        """Fetch ranges with `read`, which resumes one that is cut and never mixes two versions."""
        if not (file := self._object(path)):
            raise FileError(f"Cannot read {path}: No such file or directory.")

        def fetch(start: int) -> None:
            with _DOWNLOADED_PARTS, open(local, "r+b") as target:
                target.seek(start)
                target.write(self.read(file, start, min(start + _PART_BYTES, file.size)))

        with reporting("write", local), open(local, "wb"):
            in_parallel(fetch, range(0, file.size, _PART_BYTES))

    def make_directory(self, path: str) -> None:
        with self.reporting("create the directory", path):
            self._driver.call_s3("put_object", **self._address(path + "/"))

    def make_parents(self, path: str) -> None:
        """A key needs none."""

    def delete(self, found: Entry) -> None:
        with self.reporting("delete", found.path):
            self._driver.call_s3("delete_object", **self._address(found.path + "/" * found.is_directory))

    def _object(self, path: str) -> Entry | None:
        with self.reporting("read", path), suppress(FileNotFoundError):
            head = self._driver.call_s3("head_object", **self._address(path))
            return Entry(path, False, head["ContentLength"], _version(head["ETag"]), head["LastModified"].timestamp())
        return None

    def _pages(self, path: str, **options: object) -> Iterator[list[Entry]]:
        """List a directory. Pages without entries are passed over, unless it is the last."""
        address = self._address(path + "/")
        request = {"Bucket": address["Bucket"], "Prefix": address["Key"], "MaxKeys": int(dict(self.options)["page"])}
        request |= options
        while True:
            with self.reporting("list", path):
                page = self._driver.call_s3("list_objects_v2", **request)
            entries = [
                Entry(f"{self.bucket}/{each['Prefix'][:-1]}", True, 0, ()) for each in page.get("CommonPrefixes", ())
            ]
            for each in page.get("Contents", ()):
                url, modified = f"{self.bucket}/{each['Key']}", each["LastModified"].timestamp()
                entries.append(
                    Entry(
                        url.removesuffix("/"), url.endswith("/"), each["Size"], _version(each.get("ETag", "")), modified
                    )
                )
            if entries or not page["IsTruncated"]:
                yield entries
            if not page["IsTruncated"]:
                return
            request["ContinuationToken"] = page["NextContinuationToken"]

    def _address(self, path: str) -> dict[str, str]:
        bucket, _, key = self._name(path).partition("/")
        return {"Bucket": bucket, "Key": key}

    def _name(self, path: str) -> str:
        return path.partition("://")[2]

    def _is_outage(self, error: Exception) -> bool:
        from aiohttp import ClientPayloadError
        from botocore import exceptions

        if isinstance(error.__cause__, exceptions.ClientError):
            status: int = error.__cause__.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
            return status >= 500 or isinstance(error, TimeoutError)
        network = exceptions.ConnectionError, exceptions.HTTPClientError, exceptions.IncompleteReadError
        return isinstance(error, (*network, ClientPayloadError)) or is_outage(error)

    def _explain(self, error: Exception) -> str:
        code = getattr(error.__cause__, "response", {}).get("Error", {}).get("Code", type(error).__name__)
        return _EXPLANATIONS.get(code) or super()._explain(error)

    def _secret_values(self) -> list[str]:
        names = "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"
        return [*super()._secret_values(), *filter(None, map(os.environ.get, names))]

    @property
    def _driver(self) -> Any:
        variables = tuple((name, os.environ[name]) for name in os.environ if name.startswith("AWS_"))
        return _connect(self.options + self.secrets, variables, os.getpid())


@lru_cache(maxsize=64)
def _connect(settings: Options, variables: Options, process: int) -> Any:
    """A client reads the AWS variables once, and serves one process, so these are part of the cache's key."""
    try:
        import s3fs
    except ImportError:
        raise FileError("Object storage needs a driver. Install it: pip install 'dagengine[s3]'") from None
    options = dict(settings)
    encryption = {"ServerSideEncryption": options.get("encryption"), "SSEKMSKeyId": options.get("encryption_key")}
    driver = s3fs.S3FileSystem(
        anon="anonymous" in options,
        key=options.get("key"),
        secret=options.get("secret"),
        token=options.get("token"),
        endpoint_url=options.get("endpoint"),
        client_kwargs={"region_name": options.get("region") or dict(variables).get("AWS_REGION")},
        config_kwargs={
            "s3": {"addressing_style": options["addressing"]},
            "retries": {"mode": "standard", "total_max_attempts": int(options["attempts"])},
            "read_timeout": int(options["timeout"]) / 1000,
            "max_pool_connections": 2 * REQUESTS_AT_ONCE,
            # Many S3-compatible stores refuse the checksums that are otherwise sent unasked.
            "request_checksum_calculation": "when_required",
            "response_checksum_validation": "when_required",
        },
        s3_additional_kwargs={name: value for name, value in encryption.items() if value},
        use_listings_cache=False,
        skip_instance_cache=True,
    )
    driver.retries = 1  # botocore repeats a request, and `_get` resumes a download
    driver.connect().meta.events.register("before-send.s3", _check_guard)
    return driver


async def _check_guard(request: Any, **_: object) -> None:
    """Run before each attempt, since botocore may repeat a request minutes after it was first made."""
    if GUARD.get() and request.method not in ("GET", "HEAD"):
        import asyncio

        await asyncio.to_thread(check_guard)


async def _get(driver: Any, address: dict[str, str], file: Entry, start: int, end: int) -> bytes:
    """botocore's retries end once the body has begun to arrive. From there, ask again for what is missing."""
    data, failures = io.BytesIO(), 0
    while True:
        had = data.tell()
        response = await driver._call_s3("get_object", **address, Range=f"bytes={start + had}-{end - 1}")
        try:
            if _version(response["ETag"]) != file.version:
                raise FileError(f"Cannot read {file.path}: another program replaced it while the statement ran.")
            while piece := await response["Body"].read(_SMALL_BYTES):
                data.write(piece)
            return data.getvalue()
        except FileError:
            raise
        except Exception:
            if data.tell() == end - start:
                return data.getvalue()
            if (failures := failures + 1 if data.tell() == had else 0) == _READ_ATTEMPTS:
                raise
        finally:
            response["Body"].close()


def _version(tag: str) -> tuple[int, ...]:
    return version_of(tag.strip('"'))
