"""The options of a `mysql://` URL, as arguments for PyMySQL, which takes any text for true and none for a number."""

import ssl
from collections.abc import Callable, Mapping
from typing import Any

_SWITCHES = dict.fromkeys(("true", "1", "yes", "on", "required"), True)
_SWITCHES |= dict.fromkeys(("false", "0", "no", "off", "none"), False)


def _switch(text: str) -> bool:
    return _SWITCHES[text.lower()]


def _verification(text: str) -> bool:
    return text.lower() == "optional" or _switch(text)  # to a TLS client, optional means required


_TEXTS = """bind_address charset collation host init_command program_name read_default_file read_default_group sql_mode
    ssl_ca ssl_cert ssl_key ssl_key_password unix_socket"""
_PARSERS: dict[str, Callable[[str], object]] = {
    **dict.fromkeys(_TEXTS.split(), str),
    **dict.fromkeys(("client_flag", "max_allowed_packet", "port"), int),
    **dict.fromkeys(("connect_timeout", "read_timeout", "write_timeout"), float),
    **dict.fromkeys(("binary_prefix", "local_infile", "ssl_disabled", "ssl_verify_identity", "use_unicode"), _switch),
    "ssl_verify_cert": _verification,
}


def connect_arguments(options: Mapping[str, str]) -> dict[str, Any]:
    arguments = {name: _parse(name, text) for name, text in options.items()}
    # The metastore keeps text as UTF-8 bytes, which any other character set would damage.
    arguments |= {"charset": "utf8mb4", "collation": None, "use_unicode": True}
    if arguments.get("ssl_ca"):
        arguments.setdefault("ssl_verify_cert", True)  # as in MySQL's own client; PyMySQL would not use the file
    if arguments.get("ssl_disabled") and (arguments.get("ssl_verify_cert") or arguments.get("ssl_verify_identity")):
        raise ValueError("its URL has ssl_disabled, but also asks to check the server's certificate. Remove one")
    if arguments.get("ssl_verify_identity") and not arguments.get("ssl_ca"):
        # Without a CA file, PyMySQL would accept a certificate that was issued for any host.
        context = ssl.create_default_context()
        if certificate := arguments.get("ssl_cert"):
            context.load_cert_chain(certificate, arguments.get("ssl_key"), arguments.get("ssl_key_password"))
        return {name: value for name, value in arguments.items() if not name.startswith("ssl_")} | {"ssl": context}
    return arguments


def _parse(name: str, text: str) -> Any:
    if not (parser := _PARSERS.get(name)):
        raise ValueError(f"its URL has the unknown option '{name}'. The options are {', '.join(sorted(_PARSERS))}")
    try:
        return parser(text)
    except (KeyError, ValueError):
        expected = "a number" if parser in (int, float) else "true or false"
        raise ValueError(f"the option {name} in its URL is '{text}', but it takes {expected}") from None
