"""Character sets by Java's names, on Python's codecs."""

import codecs
import re
from functools import lru_cache

# Codecs of Python's that Java does not have as character sets. Most escape text or spell host names.
_NOT_CHARSETS = r"idna|punycode|(raw-)?unicode-escape|utf-7|charmap|undefined|mbcs|oem"
# Java's spellings that Python lacks, in lower case, and Python's for them.
_SPELLINGS = (
    (r"(?:x-)?(?:windows|mswin|ms)[-_]?(874|932|936|949|950|437)", r"cp\1"),
    (r"(?:cs)?windows-?31j", "cp932"),
    (r"(?:x-)?(?:ibm|cp|ccsid)-?0*(37|273|424|437|500|737|775|85\d|86\d|87[45]|1006|1026|1140|1252)", r"cp\1"),
    (r"cp37", "cp037"),
    (r"8859_(\d+)", r"iso8859-\1"),
    (r"latin-9|latin0", "iso8859-15"),
    (r"unicode|unicodebig", "utf-16"),
    (r"ksc_?5601(?:[-_]1987)?", "euc_kr"),
    (r"koi8", "koi8-r"),
    (r"x-(.*)", r"\1"),
)
_BYTE_ORDER_MARKS = {
    "utf-16": (codecs.BOM_UTF16_BE, codecs.BOM_UTF16_LE),
    "utf-32": (codecs.BOM_UTF32_BE, codecs.BOM_UTF32_LE),
}


@lru_cache(maxsize=256)
def codec_of(charset: str) -> str | None:
    """Give Python's name for a character set, or None if there is no such set."""
    name = charset.lower()
    for pattern, spelling in _SPELLINGS:
        if found := re.fullmatch(pattern, name):
            name = found.expand(spelling)
    try:
        "a".encode(name)  # refuses the codecs that do not take text, such as base64
    except (LookupError, ValueError):
        return None
    codec = codecs.lookup(name).name
    return None if re.fullmatch(_NOT_CHARSETS, codec) else codec


def decode(data: bytes, codec: str, errors: str) -> str:
    """As in Java, UTF-16 and UTF-32 without a byte order mark are big-endian."""
    if codec in _BYTE_ORDER_MARKS and not data.startswith(_BYTE_ORDER_MARKS[codec]):
        codec += "-be"
    return data.decode(codec, errors)


def encode(text: str, codec: str, errors: str) -> bytes:
    """As in Java, UTF-16 and UTF-32 are written big-endian, and only UTF-16 has a byte order mark."""
    if not text:
        return b""
    if codec in _BYTE_ORDER_MARKS:
        codec, text = f"{codec}-be", "\ufeff" * (codec == "utf-16") + text
    return text.encode(codec, errors)
