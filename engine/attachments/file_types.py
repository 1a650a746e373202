"""The types that an attachment may have. Only its first bytes say which, never its name or its sender."""

import codecs
import re
from dataclasses import dataclass

HEAD_BYTES = 8192
TEXT = "text/plain"


@dataclass(frozen=True)
class FileType:
    label: str
    endings: tuple[str, ...]
    # What such a file starts with.
    signature: bytes | None = None
    # Only plain raster images are shown in a page. Everything else is downloaded.
    is_image: bool = False


TYPES = {
    "image/png": FileType("PNG image", (".png",), rb"\x89PNG\r\n\x1a\n", is_image=True),
    "image/jpeg": FileType("JPEG image", (".jpg", ".jpeg"), rb"\xff\xd8\xff", is_image=True),
    # A GIF's signature could also start a text, so the zero bytes of its header must follow.
    "image/gif": FileType("GIF image", (".gif",), rb"GIF8[79]a.{0,6}\x00", is_image=True),
    "image/webp": FileType("WebP image", (".webp",), rb"RIFF.{3}\x00WEBPVP8", is_image=True),
    "application/pdf": FileType("PDF", (".pdf",), rb"%PDF-\d\.\d"),
    TEXT: FileType("text", (".txt", ".log", ".diff", ".patch", ".json")),
}
# The mark of UTF-32 starts with that of UTF-16, so it comes first.
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_NOT_IN_TEXT = r"[\x00-\x06\x0e-\x1a\x1c-\x1f]"
_MAX_CONTROL_SHARE = 0.02


def type_of(head: bytes) -> str | None:
    """None if the file is of no type that is known to be safe."""
    for name, each in TYPES.items():
        if each.signature and re.match(each.signature, head, re.DOTALL):
            return name
    text = head[:HEAD_BYTES].decode(encoding_of(head), "replace")
    is_text = len(re.findall(_NOT_IN_TEXT, text)) <= len(text) * _MAX_CONTROL_SHARE
    return TEXT if is_text else None


def encoding_of(head: bytes) -> str:
    for mark, encoding in _BYTE_ORDER_MARKS.items():
        if head.startswith(mark):
            return encoding
    # In UTF-16 without a mark, every ASCII letter has a zero byte on the same side.
    even, odd = head[:HEAD_BYTES:2], head[1:HEAD_BYTES:2]
    for encoding, high, low in (("utf-16-le", odd, even), ("utf-16-be", even, odd)):
        if high.count(0) > len(high) / 2 and 0 not in low:
            return encoding
    return "utf-8-sig"
