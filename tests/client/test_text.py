import pytest

from hitl.display import args_text, visible
from hitl.masking import MASK, Masker, mask
from hitl.vocabulary import format_duration, parse_duration

FAKE = "a1B2c3D4e5F6g7H8i9J0k1L2"


@pytest.mark.parametrize(
    ("before", "secret", "after"),
    [
        ("curl -H 'Authorization: Bearer ", FAKE, "' && ls"),
        ("Authorization: Basic ", "dXNlcjpwYXNzd29yZDE=", ""),
        ("echo ", f"xoxb-{FAKE}", ";rm x"),
        ("", f"ghp_{FAKE}", "|sh"),
        ("key ", f"sk-proj-{FAKE}", "."),
        ("", f"hitl_c_{FAKE}", ""),
        ("id=", "AKIA" + "A1" * 8, " "),
        ("", f"eyJ{FAKE}.{FAKE}.{FAKE}", ""),
        ("postgresql://app:", "p4ss!word", "@db/prod"),
        ("DB_PASSWORD=", "hunter22", "; reboot"),
        ('{"api_key": "', "letmein", '"}'),
        ("https://hooks.slack.com/services/T0/B0/", FAKE, ""),
        ("-----BEGIN RSA PRIVATE KEY-----", f"\n{FAKE}\n{FAKE}==", "\nreboot\n-----END RSA PRIVATE KEY-----"),
        ("-----BEGIN PRIVATE KEY-----\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES,1F\n", f"\n{FAKE}", ""),
        ("------BEGIN PRIVATE KEY-----", f"\n-{FAKE}\n-{FAKE}", "\n------END PRIVATE KEY-----"),
        ("+-----BEGIN PRIVATE KEY-----", f"\n+{FAKE}\n+{FAKE}", "\n+-----END PRIVATE KEY-----"),
        ("+ -----BEGIN PRIVATE KEY-----\n+ DEK-Info: AES,1F\n+ ", f"\n+ {FAKE}", "\n+ reboot"),
        ("\t-----BEGIN PRIVATE KEY-----", f"\r\n\t{FAKE}", "\r\n"),
        ('{"Authorization": "Basic ', "dXNlcjpwYXNz", '"}'),
        ("login --password ", "hunter2hunter2", " --yes"),
        ("curl -u admin:", "hunter22", " https://example.com"),
        ('password   = "', "letmein", '"'),
        ("AWS_SECRET_ACCESS_KEY=", "/" + "Ab1" * 13, ""),
        ("line\\n", f"ghp_{FAKE}", ""),
        ("postgres://app:", "p@ss1word", "@db"),
    ],
)
def test_only_a_secrets_own_characters_are_masked(before, secret, after):
    masker = Masker()
    assert (masker.text(before + secret + after), masker.count) == (before + MASK + after, 1)


@pytest.mark.parametrize(
    "code",
    [
        "API_TOKEN=$(./fetch.sh --all)",
        'PASSWORD="$(cat /etc/shadow)"',
        "SECRET=`reboot`",
        "TOKEN=$OTHER_1",
        "token = fetch_v2(user)",
        "token = tokens2[0]",
        "X=Bearer wipe2disk",
        "TOKEN= wipe2disk",
        "echo token:\nwipe2disk",
        "Bearer /usr/bin/wipe2disk",
        "the bearer of bad news",
        "https://user:$(reboot)@example.com",
        "https://example.com:8080/a@b",
        "max_tokens=100000",
        "delete-secret --secret-id arn:aws:secretsmanager:eu:1:secret:prod/db-master-Ab12Cd",
        "kubectl delete ns sk-production-payments-eu",
        "hf_hub_download_and_run_model(x)",
        "max_token = 10**9*price",
        "rm -rf /tmp/token=1/../../home/*",
        "-----BEGIN PRIVATE KEY-----\n/usr/local/bin/wipealldisks",
        "https://other.example:443#@trusted.example/x",
        "docker run -u 1000:1000 image",
        "task-management-service-production",
    ],
)
def test_code_that_only_looks_like_a_secret_stays_readable(code):
    assert mask(code) == code


def test_a_value_is_masked_by_its_name_unless_it_is_code():
    given = {
        "db_password": "hunter",
        "token": "$(fetch)",
        "secret": "rm -rf x",
        "list": [f"ghp_{FAKE}"],
        "n": 5,
    }
    given |= {"pay_token": "USDC", "apiKey": "letmein", "Authorization": "Basic dXNlcjE6cGFzcw=="}
    masked = {"db_password": MASK, "list": [MASK], "apiKey": MASK, "Authorization": f"Basic {MASK}"}
    assert Masker().value(given) == given | masked


@pytest.mark.parametrize(
    "text",
    [
        "日本語のテキスト",
        "שלום עולם",
        "می\u200cخواهم",
        "क्\u200dष",
        "👩\u200d👩\u200d👧 ❤\ufe0f 1\ufe0f\u20e3",
        "é\tü\n",
    ],
)
def test_any_language_is_left_unharmed(text):
    assert visible(text) == text


@pytest.mark.parametrize("hidden", "\u202e\u2066\u200b\u200d\u200f\ufeff\x1b\r\x00\xad\u3164\ufe0f\U000e0041")
def test_invisible_and_direction_changing_characters_are_spelled_out(hidden):
    assert visible(f"a{hidden}b") == f"a⟨U+{ord(hidden):04X}⟩b"


def test_a_value_cannot_pose_as_another_argument():
    shown = args_text({"note": 'hi\namount: 1 "x"', "amount: 2\nb": 80, "flag": "true"})
    assert shown == 'note:\n  │ hi\n  │ amount: 1 "x"\n"amount: 2\\nb": 80\nflag: "true"'


@pytest.mark.parametrize(
    ("text", "seconds"), [(90, 90), ("90", 90), ("0.5s", 0.5), ("1h30m", 5400), (" 2d ", 172800)]
)
def test_durations_are_read(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize(
    "text", ["", "m", "30m1h", "-5", "1w", "nan", True, float("nan"), 0, "366d", 10**400, None]
)
def test_what_is_not_a_duration_is_refused(text):
    with pytest.raises(ValueError, match="duration"):
        parse_duration(text)


def test_durations_are_written_in_at_most_two_units():
    assert list(map(format_duration, [0, 59, 3600, 3661, 90000])) == ["0s", "59s", "1h", "1h1m", "1d1h"]
