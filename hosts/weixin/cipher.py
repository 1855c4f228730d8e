"""The CDN's cipher, AES-128-ECB with PKCS#7, a chunk at a time so that nothing waits for it."""

import base64
from collections.abc import AsyncIterable, AsyncIterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.ciphers import Cipher, modes
    from cryptography.hazmat.primitives.padding import PKCS7

_BLOCK = 16


def encrypted_size(size: int) -> int:
    return (size // _BLOCK + 1) * _BLOCK


def write_key(key: bytes) -> str:
    """Base64 of the hex digits. Phones show a grey box for base64 of the bytes themselves."""
    return base64.b64encode(key.hex().encode()).decode()


def read_key(text: str) -> bytes:
    """Both forms arrive, and only their length tells them apart."""
    decoded = base64.b64decode(text)
    return decoded if len(decoded) == _BLOCK else bytes.fromhex(decoded.decode())


async def encrypt(chunks: AsyncIterable[bytes], key: bytes) -> AsyncIterator[bytes]:
    cipher, padding = _algorithms(key)
    encryptor, padder = cipher.encryptor(), padding.padder()
    async for chunk in chunks:
        yield encryptor.update(padder.update(chunk))
    yield encryptor.update(padder.finalize()) + encryptor.finalize()


async def decrypt(chunks: AsyncIterable[bytes], key: bytes) -> AsyncIterator[bytes]:
    """Raises ValueError, at the end, if the key is wrong or the data is cut short."""
    cipher, padding = _algorithms(key)
    decryptor, unpadder = cipher.decryptor(), padding.unpadder()
    async for chunk in chunks:
        yield unpadder.update(decryptor.update(chunk))
    yield unpadder.update(decryptor.finalize()) + unpadder.finalize()


def _algorithms(key: bytes) -> "tuple[Cipher[modes.ECB], PKCS7]":
    from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
    from cryptography.hazmat.primitives.padding import PKCS7

    return Cipher(algorithms.AES128(key), modes.ECB()), PKCS7(_BLOCK * 8)
