"""Numbers as a reader wants them: three digits and a unit."""


def count(number: float) -> str:
    return f"{number:,.0f}" if number < 99_999.5 else _scaled(number, ("", "k", "M", "G", "T"))


def counted(number: float, noun: str, plural: str = "") -> str:
    return f"{count(number)} {noun if round(number) == 1 else plural or noun + 's'}"


def size(number: float) -> str:
    return _scaled(number, (" B", " kB", " MB", " GB", " TB"))


def duration(seconds: float) -> str:
    if seconds == 0:
        return "0"
    return f"{seconds:,.0f} s" if seconds >= 100 else _scaled(seconds * 1e9, (" ns", " µs", " ms", " s"))


def _scaled(number: float, units: tuple[str, ...]) -> str:
    for unit in units[:-1]:
        if number < 999.5:
            return f"{number:.3g}{unit}"
        number /= 1000
    return f"{number:.3g}{units[-1]}"
