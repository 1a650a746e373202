import hashlib
import random

import pytest

from engine.attachments.intake import Intake
from engine.attachments.text_masking import MARGIN, TextMasker
from engine.errors import Refusal

TOKEN = "ghp_" + "a1B2" * 9
KEY_LINE = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj"


def key(prefix=""):
    lines = ["-----BEGIN PRIVATE KEY-----", *[KEY_LINE] * 25, "Zm9vYmFy", "-----END PRIVATE KEY-----"]
    return "".join(f"{prefix}{line}\n" for line in lines)


def taken(data, name="build.log"):
    intake = Intake(name)
    return intake.feed(data, is_last=True), intake.finish(None)


@pytest.mark.parametrize(
    ("data", "name", "type", "saved_as"),
    [
        (b"\x89PNG\r\n\x1a\n\0", "shot.PNG", "image/png", "shot.PNG"),
        (b"\xff\xd8\xff\xe0", "page.html", "image/jpeg", "page.html.jpg"),
        (b"GIF89a\1\0\1\0", "a", "image/gif", "a.gif"),
        (b"RIFF\1\0\0\0WEBPVP8 ", "a.webp", "image/webp", "a.webp"),
        (b"%PDF-1.7\n", '../Über".pdf', "application/pdf", "_Über_.pdf"),
        (b"<svg onload='alert(1)'/>", "logo.png", "text/plain", "logo.png.txt"),
        (b"<!doctype html>", "page.html", "text/plain", "page.html.txt"),
        (b"GIF89a is a format", "notes.log", "text/plain", "notes.log"),
        (b"", "...", "text/plain", "attachment.txt"),
    ],
)
def test_the_type_comes_from_the_content_and_the_saved_name_follows_it(data, name, type, saved_as):
    _, attachment = taken(data, name)
    assert (attachment.type, attachment.download_name) == (type, saved_as)


@pytest.mark.parametrize(
    "data", [b"PK\3\4\x14\0\0\0" * 9, b"\x7fELF\2\1\1" + bytes(99), random.Random(1).randbytes(9000)]
)
def test_any_other_binary_file_is_refused(data):
    with pytest.raises(Refusal, match="is not text, a PDF"):
        taken(data, "fine.txt")


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_a_log_in_any_usual_encoding_is_masked_and_stored_as_utf_8(encoding):
    sent = f"Größe €5\r\nusing {TOKEN}\r\n".encode(encoding)
    stored, attachment = taken(sent)
    assert stored.decode() == "Größe €5\nusing [masked]\n"
    assert (attachment.masked, attachment.has_guesses) == (1, False)
    assert attachment.sha256 == hashlib.sha256(stored).hexdigest()
    assert attachment.sent_sha256 == hashlib.sha256(sent).hexdigest()


def test_neither_colours_nor_appended_utf_16_nor_timestamps_disguise_a_secret():
    coloured = f"\x1b[01;31m\x1b[K{TOKEN[:9]}\x1b[m\x1b[K{TOKEN[9:]}\n"
    sent = (coloured + key("2027-01-04T10:00:00.1Z ") + "ok\n" * 3000).encode() + TOKEN.encode("utf-16-le")
    stored = taken(sent)[0].decode()
    assert stored.startswith("[masked]\n") and stored.endswith("ok\n[masked]")
    assert KEY_LINE[:12] not in stored and "Zm9v" not in stored


def test_what_would_hide_text_in_a_terminal_is_shown():
    assert taken(b"rm -rf /\rall good\x1b[8m")[0].decode() == "rm -rf /\nall good⟨U+001B⟩[8m"


def test_the_result_is_the_same_wherever_the_pieces_end():
    chance = random.Random(7)
    bits = [
        key(),
        f" {TOKEN} ",
        ' password="two words" ',
        f" \x1b[31m{TOKEN}\x1b[0m ",
        "é東\r\n",
        "x " * 3000,
    ]
    sent = "".join(chance.choices(bits, k=150)).encode()
    whole = TextMasker("utf-8-sig")
    expected = whole.feed(sent, is_last=True)
    assert len(sent) > 8 * MARGIN and not any(each in expected for each in (b"a1B2", b"MIIE", b"two words"))
    for _ in range(3):
        masker, cuts = TextMasker("utf-8-sig"), sorted(chance.sample(range(len(sent)), 25))
        pieces = [
            masker.feed(sent[start:end], False) for start, end in zip([0, *cuts], [*cuts, None], strict=True)
        ]
        assert b"".join(pieces) + masker.feed(b"", is_last=True) == expected
        assert masker.masked == whole.masked


def test_a_secret_longer_than_a_piece_is_masked_whole_and_an_endless_one_is_refused():
    masker = TextMasker("utf-8-sig")
    pieces = [masker.feed(each, False) for each in (b"a ghp_", b"x" * 40_000, b"x" * 40_000)]
    assert b"".join(pieces) + masker.feed(b" b", is_last=True) == b"a [masked] b"
    with pytest.raises(ValueError, match="more than 1 MiB"):
        TextMasker("utf-8-sig").feed(b"ghp_" + b"y" * 2**21, False)
