"""The images that models accept."""

LARGEST = 3_700_000  # 5 MB once in base64, the strictest limit among providers
SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp")


def media_type(data: bytes) -> str | None:
    if data.startswith(b"\x89PNG\r\n"):
        return "image/png"
    if data.startswith(b"\xff\xd8\xff"):
        return "image/jpeg"
    if data.startswith((b"GIF87a", b"GIF89a")):
        return "image/gif"
    if data.startswith(b"RIFF") and data[8:12] == b"WEBP":
        return "image/webp"
    return None
