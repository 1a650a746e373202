import pytest

from hitl.shared.masking import MASK, Masker, Secrecy, mask


@pytest.mark.parametrize(
    "template",
    [
        "STRIPE_KEY=%s ./charge",
        "RESORT_KEY=%s",
        '{"STRIPE_KEY": "%s"}',
        "net user bob %s /add",
        'NET.EXE USER "Bob B" %s',
        'get(url, auth=("me","%s"))',
        "HTTPBasicAuth(user, '%s')",
        '{"user_pin": "%s"}',
        "cardPin=%s",
    ],
)
def test_a_password_known_only_by_its_place_is_masked_as_a_guess(template):
    masker = Masker()
    assert masker.text(template % "letmein") == template % MASK
    assert masker.counts == {Secrecy.GUESSED: 1}


def test_such_a_password_is_masked_in_arguments_too():
    masker = Masker()
    masked = masker.value({"user_pin": 1234, "STRIPE_KEY": "word", "argv": ["net", "user", "bob", "word"]})
    assert masked == {"user_pin": MASK, "STRIPE_KEY": MASK, "argv": ["net", "user", "bob", MASK]}
    assert masker.counts == {Secrecy.GUESSED: 3}


@pytest.mark.parametrize("name", ["key", "primary_key", "SORT_KEY", "TABLE_PARTITION_KEY", "gpio_pin"])
def test_an_ordinary_name_keeps_its_value(name):
    assert mask(f"{name}=word") == f"{name}=word"
    assert Masker().value({name: "word"}) == {name: "word"}


@pytest.mark.parametrize(
    "text",
    ["net user bob /delete", "net user bob && dir", "an internet user is here", "auth=(user, password)"],
)
def test_a_similar_text_without_a_password_is_left_alone(text):
    assert mask(text) == text
