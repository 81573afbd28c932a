"""The base-128 numbers of Avro, ORC, Parquet and Snappy."""


def read_varint(data: bytes | memoryview, position: int) -> tuple[int, int]:
    """Read an unsigned number, and give the position after it."""
    value = shift = 0
    while (byte := data[position]) > 127:
        value |= (byte & 127) << shift
        shift += 7
        position += 1
        if shift > 63:
            raise ValueError("a number is too long")
    return value | byte << shift, position + 1


def write_varint(number: int) -> bytes:
    encoded = bytearray()
    while number > 127:
        encoded.append(number & 127 | 128)
        number >>= 7
    return bytes([*encoded, number])
