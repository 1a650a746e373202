"""What a request's content says about each of its files. The bytes are stored apart."""

from dataclasses import dataclass

from engine.attachments.file_types import TYPES, FileType


@dataclass(frozen=True)
class Attachment:
    # Masked, and on one line.
    name: str
    # A key of `TYPES`.
    type: str
    # These two describe the stored file, which is the one that people get.
    size: int
    sha256: str
    # These describe the file as it was sent. People are not shown the hash: with the masked file beside it,
    # it would let them try passwords.
    sent_size: int
    sent_sha256: str
    # How many secrets were masked, and whether any of them on a guess.
    masked: int = 0
    has_guesses: bool = False

    @property
    def file_type(self) -> FileType:
        return TYPES[self.type]

    @property
    def download_name(self) -> str:
        """It ends as its type does, because a computer opens a saved file by its ending."""
        name = "".join(each if each.isalnum() or each in " .-_+()" else "_" for each in self.name)
        name, endings = name.strip(" .") or "attachment", self.file_type.endings
        return name if name.lower().endswith(endings) else name + endings[0]
