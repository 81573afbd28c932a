"""Checksums, cryptographic digests and AES."""

import zlib

import polars as pl

from formats.types import BIGINT, BINARY, INT, STRING, is_numeric, is_text
from formats.values.batches import deferred, over_batches
from formats.values.convert import is_moment
from planner.functions.calls import cast
from planner.functions.signatures import constant, matching, maybe_constant, scalar
from planner.functions.text.parameters import BYTES, for_each_option

_AES_BLOCK = 16
_DATA = matching(
    "string or binary",
    lambda given: given == BINARY or is_text(given) or is_numeric(given) or is_moment(given),
    lambda arg: arg if arg.type == BINARY else cast(cast(arg, STRING), BINARY),
)


def _digest(data: pl.Expr, namespace: str, method: str) -> pl.Expr:
    import polars_hash  # noqa: F401  # it gives every expression the namespaces `chash` and `nchash`

    digest: pl.Expr = getattr(getattr(data, namespace), method)()
    return digest


@scalar("md5", _DATA, returns=STRING)
def md5(data: pl.Expr) -> pl.Expr:
    """md5(data) - The MD5 digest of a string or binary, in hexadecimal.

    > md5('spam')
    e09f6a7593f8ae3994ea57e1117f67ec
    """
    return _digest(data, "nchash", "md5")


@scalar("sha1", _DATA, returns=STRING, aliases=["sha"])
def sha1(data: pl.Expr) -> pl.Expr:
    """sha1(data) - The SHA-1 digest of a string or binary, in hexadecimal.

    > sha1('spam')
    ded982e702e07bb7b6effafdc353db3fe172c83f
    """
    return _digest(data, "nchash", "sha1")


@scalar("sha2", _DATA, constant(INT), returns=STRING)
def sha2(data: pl.Expr, bits: int) -> pl.Expr:
    """sha2(data, bits) - The SHA-2 digest of 224, 256, 384 or 512 bits, in hexadecimal. 0 means 256; others give NULL.

    > sha2('spam', 224)
    e047c44d875407fdb49d53d8b2326fc3e20e27f08434fef1275a3981
    """
    if bits == 1:  # Java finds its algorithm by the name SHA-<bits>
        return sha1(data)
    if bits not in (0, 224, 256, 384, 512):
        return pl.lit(None, pl.String)
    return _digest(data, "chash", f"sha2_{bits or 256}")


@scalar("crc32", _DATA, returns=BIGINT, in_python=True)
def crc32(data: pl.Expr) -> pl.Expr:
    """crc32(data) - The CRC-32 checksum of a string or binary.

    > crc32('spam')
    1138425661
    """

    def checksums(batch: pl.Series) -> pl.Series:
        # zlib is quicker on every row than finding the distinct ones is.
        return pl.Series(list(map(zlib.crc32, batch.fill_null(b"").to_list())), dtype=pl.Int64)

    return pl.when(data.is_not_null()).then(over_batches(checksums, [data], pl.Int64()))


def _cipher(blocks: pl.Expr, key: bytes, encrypt: bool) -> pl.Expr:
    """In ECB mode each block stands alone, so a whole batch goes through the cipher at once."""
    import pyarrow as pa
    from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

    def apply(batch: pl.Series) -> pl.Series:
        cipher = Cipher(algorithms.AES(key), modes.ECB())
        _, offsets, data = batch.fill_null(b"").to_arrow(compat_level=pl.CompatLevel.oldest()).buffers()
        changed = (cipher.encryptor() if encrypt else cipher.decryptor()).update(bytes(data or b""))
        return pl.Series(pa.Array.from_buffers(pa.large_binary(), len(batch), [None, offsets, pa.py_buffer(changed)]))

    return pl.when(blocks.is_not_null()).then(over_batches(apply, [blocks], pl.Binary()))


def _padding(size: pl.Expr) -> pl.Expr:
    paddings = {count: bytes([count]) * count for count in range(1, _AES_BLOCK + 1)}
    return size.replace_strict(paddings, default=None, return_dtype=pl.Binary)


def _encrypt(data: pl.Expr, key: bytes) -> pl.Expr:
    if len(key) not in (16, 24, 32):
        return pl.lit(None, pl.Binary)
    return _cipher(data + _padding(_AES_BLOCK - data.bin.size() % _AES_BLOCK), key, encrypt=True)


def _decrypt(data: pl.Expr, key: bytes) -> pl.Expr:
    if len(key) not in (16, 24, 32):
        return pl.lit(None, pl.Binary)

    def unpad(padded: pl.Expr) -> pl.Expr:
        size = padded.bin.get(-1, null_on_oob=True).cast(pl.Int64)
        return (
            pl.when(padded == b"").then(padded).when(padded.bin.ends_with(_padding(size))).then(padded.bin.head(-size))
        )

    return deferred(
        unpad, [_cipher(pl.when(data.bin.size() % _AES_BLOCK == 0).then(data), key, encrypt=False)], pl.Binary()
    )


@scalar("aes_encrypt", _DATA, maybe_constant(_DATA), returns=BINARY, in_python=True)
def aes_encrypt(data: pl.Expr, key: bytes | pl.Expr) -> pl.Expr:
    """aes_encrypt(data, key) - Encrypts with AES in ECB mode. NULL unless the key has 16, 24 or 32 bytes.

    > base64(aes_encrypt('spam', '0123456789abcdef'))
    hsqYmPqBh48mwQs+lAfZ0Q==
    """
    return for_each_option(_encrypt, [data], [key], pl.Binary())


@scalar("aes_decrypt", BYTES, maybe_constant(_DATA), returns=BINARY, in_python=True)
def aes_decrypt(data: pl.Expr, key: bytes | pl.Expr) -> pl.Expr:
    """aes_decrypt(binary, key) - Undoes aes_encrypt. NULL if the key does not fit.

    > aes_decrypt(unbase64('hsqYmPqBh48mwQs+lAfZ0Q=='), '0123456789abcdef')
    spam
    """
    return for_each_option(_decrypt, [data], [key], pl.Binary())
