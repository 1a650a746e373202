"""Reads an upload piece by piece: finds its type, masks it if it is text, and hashes it."""

import hashlib

from engine.attachments.file_types import TEXT, encoding_of, type_of
from engine.attachments.model import Attachment
from engine.attachments.text_masking import TextMasker
from engine.errors import Refusal
from hitl.shared.attachments import MAX_FILE_BYTES, MAX_NAME_BYTES, problem_with_size
from hitl.shared.constants import Code
from hitl.shared.safe_text import safe_label

# Masks, UTF-8 and spelled-out control characters can each make a text longer.
_MAX_STORED_BYTES = 2 * MAX_FILE_BYTES


class Intake:
    def __init__(self, name: str) -> None:
        if not name.strip() or len(name.encode(errors="replace")) > MAX_NAME_BYTES:
            raise Refusal(Code.INVALID, f"name: give the file's name, in at most {MAX_NAME_BYTES} bytes")
        self.name = safe_label(name.strip())
        self._type = ""
        self._masker: TextMasker | None = None
        self._sent, self._stored = hashlib.sha256(), hashlib.sha256()
        self._sent_size = self._size = 0

    def check_size(self, size: int) -> None:
        if problem := problem_with_size(self.name, size):
            raise Refusal(Code.TOO_LARGE, problem)

    def feed(self, data: bytes, is_last: bool) -> bytes:
        """Returns the bytes to store. The first piece must be the whole file, or at least `HEAD_BYTES`."""
        self._sent_size += len(data)
        self.check_size(self._sent_size)
        if not self._type:
            self._begin(data)
        self._sent.update(data)
        try:
            stored = self._masker.feed(data, is_last) if self._masker else data
        except ValueError as error:
            raise Refusal(Code.INVALID, f"{self.name} {error}") from None
        self._stored.update(stored)
        self._size += len(stored)
        if self._size > _MAX_STORED_BYTES:
            raise Refusal(Code.TOO_LARGE, f"{self.name} is too large once its control characters are shown")
        return stored

    def finish(self, expected_sha256: str | None) -> Attachment:
        if expected_sha256 and expected_sha256.lower() != self._sent.hexdigest():
            raise Refusal(Code.INVALID, f"{self.name} does not match its sha256; it changed as it was sent")
        return Attachment(
            self.name,
            self._type,
            self._size,
            self._stored.hexdigest(),
            self._sent_size,
            self._sent.hexdigest(),
            self._masker.masked if self._masker else 0,
            bool(self._masker and self._masker.has_guesses),
        )

    def _begin(self, head: bytes) -> None:
        if (found := type_of(head)) is None:
            raise Refusal(Code.INVALID, f"{self.name} is not text, a PDF, or a PNG, JPEG, GIF or WebP image")
        self._type = found
        self._masker = TextMasker(encoding_of(head)) if found == TEXT else None
