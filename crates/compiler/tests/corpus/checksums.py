import hashlib
import zlib

from skewless import transform

TEXTS = ["4539 1488 0343 6467", "GB82WEST12345698765432", "9780306406157", "192.168.0.17"]


@transform
def luhn(number: str) -> bool:
    digits = [int(c) for c in number if c.isdigit()]
    doubled = (sum(divmod(2 * d, 10)) for d in digits[-2::-2])
    return len(digits) > 1 and (sum(digits[-1::-2]) + sum(doubled)) % 10 == 0


@transform
def iban(text: str) -> bool:
    if not (text.isalnum() and text.isascii()):
        return False
    return int("".join(str(int(c, 36)) for c in text[4:] + text[:4])) % 97 == 1


@transform
def ean_digit(code: str) -> int:
    return -sum(int(c) * (3 if i % 2 else 1) for i, c in enumerate(code[:12])) % 10


@transform
def md5_bucket(key: str) -> int:
    return int(hashlib.md5(key.encode()).hexdigest(), 16) % 1000


@transform
def digests(key: str) -> list[str]:
    data, salted = key.encode("utf-8"), hashlib.sha256(b"salt")
    salted.update(data)
    short = hashlib.blake2b(data, digest_size=8)
    return [it.hexdigest() for it in (hashlib.sha1(data), hashlib.sha512(data), salted, short)]


@transform
def share(key: str) -> float:
    return int.from_bytes(hashlib.sha256(key.encode()).digest()[:4], "little") / 2**32


@transform
def crc_bucket(key: str, buckets: int) -> int:
    return zlib.crc32(key.encode()) % buckets


@transform
def fnv(text: str) -> int:
    state = 0x811C9DC5
    for byte in text.encode():
        state = ((state ^ byte) * 0x01000193) & 0xFFFFFFFF
    return state


@transform
def mixed(x: int) -> int:
    x = (x * 0x5851F42D4C957F2D + 1) % (2**61 - 1)
    return ((x ^ x >> 16) * 0xCC9E2D51) & (1 << 32) - 1


@transform
def address(text: str) -> int | None:
    parts = text.split(".")
    if len(parts) != 4 or not all(part.isdecimal() and int(part) < 256 for part in parts):
        return None
    a, b, c, d = map(int, parts)
    return a << 24 | b << 16 | c << 8 | d


@transform
def bits(n: int) -> str:
    return f"{bin(n).count('1')} {n.bit_length()} {n.bit_count()} {hex(n)} {n & 255:08b} {~n:_o}"


@transform
def wide_remainders(key: str) -> list[int]:
    number = int(hashlib.sha1(key.encode()).hexdigest(), base=16)
    digest = hashlib.sha256(key.encode()).digest()
    return [number % 100, number % -7, int.from_bytes(digest[:8], byteorder="little") % 1000]
