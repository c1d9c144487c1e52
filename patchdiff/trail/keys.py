"""The Ed25519 key that signs checkpoints. It is in the state folder, so the database alone cannot forge one."""

import os
from pathlib import Path

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from patchdiff import home
from patchdiff.errors import Conflict

RESTORE_KEY = "Copy keys/trail_key from the machine that signs, or from a backup."


def key_file() -> Path:
    return home.folder("keys") / "trail_key"


def signing_key() -> Ed25519PrivateKey | None:
    try:
        key = serialization.load_pem_private_key(key_file().read_bytes(), None)
    except FileNotFoundError:
        return None
    except (ValueError, TypeError):
        key = None
    if not isinstance(key, Ed25519PrivateKey):
        raise Conflict("trail_key_damaged", f"{key_file()} is not an Ed25519 key.", RESTORE_KEY)
    return key


def create_key() -> Ed25519PrivateKey:
    key = Ed25519PrivateKey.generate()
    form = (serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    write_durably(key_file(), key.private_bytes(*form))
    return key


def write_durably(path: Path, content: bytes) -> None:
    """Half a file after a power cut would look like tampering."""
    draft = path.with_suffix(".new")
    home.write_private(draft, content)
    _flush(draft)
    draft.replace(path)
    _flush(path.parent)


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def public_name(key: Ed25519PrivateKey) -> str:
    return key.public_key().public_bytes_raw().hex()


def has_signed(key: Ed25519PublicKey, text: str, signature: str) -> bool:
    try:
        key.verify(bytes.fromhex(signature), text.encode())
    except (InvalidSignature, ValueError):
        return False
    return True
