import pytest

from hitl.shared.durations import format_duration, parse_duration
from hitl.shared.masking import MASK, Masker, Secrecy, mask
from hitl.shared.safe_text import args_text, visible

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
        ("postgres://app:", "Tr0ub4dor&3$", "@db/prod"),
        ("mysql -u root -p", "WORD", " shop"),
        ("sudo mysqldump -h db '-p", "two words", "' shop"),
        ("sshpass -p ", "letmein", " ssh prod"),
        ("docker login -u ci -p ", "letmein", " registry.example"),
        ("AccountName=shop;AccountKey=", f"{FAKE}+/{FAKE}==", ";EndpointSuffix=core.windows.net"),
        ("Server=db;Uid=app;Pwd=", "Tr0ub4dor&3", ";Database=shop"),
        ("aws_secret_access_key = ", "/" + "Ab1" * 13, ""),
        ("aws configure set aws_secret_access_key ", "/" + "Ab1" * 13, ""),
        ("https://api.telegram.org/bot123456789:", f"AA{FAKE}-_abcdefg", "/sendMessage"),
        ("PASSWORD=", "Tr0ub4dor&3", ""),
        ("export DB_PASS='", "correct horse; battery", "' && ./migrate"),
        ("./tool '--password=", "two words", "' --yes"),
        ("db:\n  password: ", "correct horse battery", "\n  host: db"),
        ('{"password": "', 'say \\"hi\\" & go', '", "user": "ana"}'),
        ('-d "{\\"password\\": \\"', "two words", '\\"}"'),
        ('{"password": ', "123456", "}"),
        ("- name: DB_PASSWORD\n  value: ", "letmein", "\n- name: HOST"),
        ('{"name": "DB_PASSWORD", "value": "', "let me in", '"}'),
        ("ALTER USER app WITH PASSWORD '", "let me in", "';"),
        ("CREATE USER app IDENTIFIED BY '", "it''s me", "';"),
        ("<password>", "let me in", "</password>"),
        ("https://example.com/?token=", "abc", "&user=ana"),
        ("curl -H 'X-Api-Key: ", "letmein", "' https://example.com"),
        ('password: str = "', "letmein", '"'),
        ("export DB_PW=", "letmein", "; ./migrate"),
        ("SSHPASS=", "letmein", " sshpass -e ssh prod"),
        ("REDISCLI_AUTH=", "letmein", " redis-cli -h prod"),
        ("redis-cli -h prod AUTH ", "letmein", ""),
        ("ldapsearch -D cn=ana -w ", "letmein", " -h prod"),
        ("smbclient //prod/files -U ana%", "letmein", ""),
        ("sqlplus scott/", "letmein", "@prod"),
        ("htpasswd -b users bob ", "letmein", " && reboot"),
        ("echo '", "let me in", "' | docker login --password-stdin prod"),
        ("openssl pkcs12 -passin pass:", "letmein", " -in a.p12"),
        ("keytool -storepass ", "letmein", " -list"),
        ("unzip -P ", "letmein", " a.zip"),
        ("7z x -p", "letmein", " a.7z"),
        ("curl -su 'ana:", "let me in", "' https://prod"),
        ("curl -H 'Authorization: ", "letmein99", "' https://prod"),
        ("curl -d 'user=ana&password=", "letmein", "&db=prod'"),
        ("./tool '--password=", "let&me=in", "' --yes"),
        ("DB_PASSWORD=", "let,me=in", " ./migrate"),
        ("aws configure set aws_secret_access_key ", "letmein", " --profile prod"),
        ("gh secret set DEPLOY --body ", "letmein", " --repo a/b"),
        ("mysqladmin -u root password ", "letmein", " -h prod"),
        ("root:", "letmein", "@tcp(prod:3306)/shop"),
        ("postgres://ana@example.com:", "letmein", "@prod/shop"),
        ("Set the password to ", "letmein9", " on prod"),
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
        "./reset-password ceo1@example.com",
        "mysql -u root -p shop",
        "mkdir -p build && ssh -p 2222 prod",
        "PWD=/home/ana",
        "def log_in(user: str, password: str) -> None:",
        "connect(password=password, token=self.api_token)",
        "if password == other: 12 passed",
        "password: ${{ secrets.DB }}",
        "docker login --password-stdin",
        "password=[masked]",
        "-----BEGIN PRIVATE KEY-----\n/usr/local/bin/wipealldisks",
        "https://other.example:443#@trusted.example/x",
        "docker run -u 1000:1000 image",
        "task-management-service-production",
        "pass=12 fail=0 bypass=cache",
        "The password is wrong, so send the password to ana1@example.com",
        "pip install git+ssh://git@github.com:org/repo@v1",
        "Authorization: required for production",
        "echo prod | xargs ./deploy",
        "gh auth login && curl -sS https://example.com:8080",
    ],
)
def test_code_that_only_looks_like_a_secret_stays_readable(code):
    assert mask(code) == code


@pytest.mark.parametrize(
    ("given", "masked", "secrecy"),
    [
        ({"password": "Tr0ub4dor&3"}, {"password": MASK}, Secrecy.PASSWORD),
        ({"db_password": "correct horse $(battery)"}, {"db_password": MASK}, Secrecy.PASSWORD),
        ({"db": {"newPassword": 1234}}, {"db": {"newPassword": MASK}}, Secrecy.PASSWORD),
        ({"passwords": ["one", "two"]}, {"passwords": MASK}, Secrecy.GUESSED),
        ({"password": {"of": "ceo"}}, {"password": MASK}, Secrecy.GUESSED),
        ({"reset_password": "ceo@example.com"}, {"reset_password": MASK}, Secrecy.GUESSED),
        ({"pwd": "letmein"}, {"pwd": MASK}, Secrecy.GUESSED),
        ({"secret": "production-database"}, {"secret": MASK}, Secrecy.GUESSED),
        ({"apiKey": "letmein"}, {"apiKey": MASK}, Secrecy.GUESSED),
        ({"Authorization": "Basic dXNlcjE6cGFzcw=="}, {"Authorization": f"Basic {MASK}"}, Secrecy.GUESSED),
        ({"name": "DB_PASSWORD", "value": "a b"}, {"name": "DB_PASSWORD", "value": MASK}, Secrecy.GUESSED),
        ({"selector": "#password", "text": "a"}, {"selector": "#password", "text": MASK}, Secrecy.GUESSED),
        ({"auth": ["ana", "letmein"]}, {"auth": MASK}, Secrecy.GUESSED),
        (["curl", "-u", "ana:let me in", "prod"], ["curl", "-u", f"ana:{MASK}", "prod"], Secrecy.GUESSED),
        ([["X-Api-Key", "letmein"]], [["X-Api-Key", MASK]], Secrecy.GUESSED),
        (["psql", "--password", "a b", "shop"], ["psql", "--password", MASK, "shop"], Secrecy.GUESSED),
        (["/bin/mysql", "-pa b", "shop"], ["/bin/mysql", f"-p{MASK}", "shop"], Secrecy.GUESSED),
        ("curl https://token=a1@other.example/up", f"curl https://token={MASK}", Secrecy.GUESSED),
        ("rm -rf /tmp/token=1/../../home/*", f"rm -rf /tmp/token={MASK}", Secrecy.GUESSED),
        ("delete ns sk-productiondatabase-eu", f"delete ns {MASK}", Secrecy.GUESSED),
        ({"token": f"ghp_{FAKE}"}, {"token": MASK}, Secrecy.CERTAIN),
        ({"password": f"ghp_{FAKE}"}, {"password": MASK}, Secrecy.CERTAIN),
        (f"TOKEN=ghp_{FAKE} ./deploy", f"TOKEN={MASK} ./deploy", Secrecy.CERTAIN),
    ],
)
def test_a_secret_is_masked_whole_and_revealed_only_at_its_level(given, masked, secrecy):
    masker = Masker()
    assert (masker.value(given), masker.counts) == (masked, {secrecy: 1})
    assert Masker().value(masked) == masked
    for level in (Secrecy.GUESSED, Secrecy.PASSWORD):
        assert Masker(level).value(given) == (given if secrecy <= level else masked)


def test_a_token_stays_masked_inside_a_value_that_is_revealed():
    given = {"secret": f"prod-db ghp_{FAKE}"}
    assert Masker(Secrecy.PASSWORD).value(given) == {"secret": f"prod-db {MASK}"}


def test_switches_counts_and_names_of_secrets_stay_readable():
    given = {"skip_password": True, "max_tokens": 500, "secret_name": "prod-db", "bypass": "x", "token": None}
    assert Masker().value(given) == given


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
