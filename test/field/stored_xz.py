"""Writes an xz file without compressing, which xz itself cannot do.

The container is described at https://tukaani.org/xz/xz-file-format.txt.
"""

import struct
import zlib

STREAM_FLAGS = b"\x00\x01"  # Each block ends with its CRC32.
BLOCK_HEADER = b"\x02\x00\x21\x01\x10\x00\x00\x00"  # 12 bytes with its CRC. One filter: LZMA2, with a 1 MiB dictionary.
CHUNK_SIZE = 1 << 16


def crc(data: bytes) -> bytes:
    return struct.pack("<I", zlib.crc32(data))


def padded(data: bytes) -> bytes:
    return data + bytes(-len(data) % 4)


def varint(number: int) -> bytes:
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + varint(number >> 7)


def stored_xz(data: bytes) -> bytes:
    parts = [BLOCK_HEADER, crc(BLOCK_HEADER)]
    for start in range(0, len(data), CHUNK_SIZE):
        chunk = data[start:start + CHUNK_SIZE]
        control = 1 if start == 0 else 2  # Both mean an uncompressed chunk of LZMA2. 1 also resets the dictionary.
        parts += [struct.pack(">BH", control, len(chunk) - 1), chunk]
    block = b"".join([*parts, b"\x00"])
    check = crc(data)
    index = padded(b"\x00" + varint(1) + varint(len(block) + len(check)) + varint(len(data)))
    footer = struct.pack("<I", len(index) // 4) + STREAM_FLAGS
    return b"".join([b"\xfd7zXZ\x00", STREAM_FLAGS, crc(STREAM_FLAGS), padded(block), check,
                     index, crc(index), crc(footer), footer, b"YZ"])
