"""A hash is a list of its algorithm's name, all its data so far, their digest and its size.

Once it has been updated its digest is `None`. Only a file that does that needs every algorithm.
"""


def _md5(data: bytes) -> bytes: ...
def _sha1(data: bytes) -> bytes: ...
def _sha224(data: bytes) -> bytes: ...
def _sha256(data: bytes) -> bytes: ...
def _sha384(data: bytes) -> bytes: ...
def _sha512(data: bytes) -> bytes: ...
def _blake2b(data: bytes, size: int) -> bytes: ...
def _blake2s(data: bytes, size: int) -> bytes: ...


def _digest(name, data, size):
    match name:
        case "md5":
            return _md5(data)
        case "sha1":
            return _sha1(data)
        case "sha224":
            return _sha224(data)
        case "sha256":
            return _sha256(data)
        case "sha384":
            return _sha384(data)
        case "sha512":
            return _sha512(data)
    if not 1 <= size <= (64 if name == "blake2b" else 32):
        raise ValueError("digest_size is out of range")
    return _blake2b(data, size) if name == "blake2b" else _blake2s(data, size)


def _hash(name, data, size=0):
    return _view(_Hash, [name, data, _digest(name, data, size), size])


def md5(data: bytes = b"", *, usedforsecurity=True):
    return _hash("md5", data)


def sha1(data: bytes = b"", *, usedforsecurity=True):
    return _hash("sha1", data)


def sha224(data: bytes = b"", *, usedforsecurity=True):
    return _hash("sha224", data)


def sha256(data: bytes = b"", *, usedforsecurity=True):
    return _hash("sha256", data)


def sha384(data: bytes = b"", *, usedforsecurity=True):
    return _hash("sha384", data)


def sha512(data: bytes = b"", *, usedforsecurity=True):
    return _hash("sha512", data)


def blake2b(data: bytes = b"", *, digest_size: int = 64, usedforsecurity=True):
    return _hash("blake2b", data, digest_size)


def blake2s(data: bytes = b"", *, digest_size: int = 32, usedforsecurity=True):
    return _hash("blake2s", data, digest_size)


def digest(self: _Hash):
    if _at(self, 2) is None:
        return _digest(
            _typed(str, _at(self, 0)), _typed(bytes, _at(self, 1)), _typed(int, _at(self, 3))
        )
    return _typed(bytes, _at(self, 2))


def hexdigest(self: _Hash):
    return self.digest().hex()


def update(self: _Hash, more: bytes, /):
    _view(list, self)[1:3] = _typed(bytes, _at(self, 1)) + more, None
