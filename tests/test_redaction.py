import json
import subprocess
import sys

import pytest

from contextgate.redaction import REDACTED, redact, redact_text

SECRET = "a1B2c3D4" * 4
KEY = f"-----BEGIN RSA PRIVATE KEY-----\n{SECRET}\n-----END RSA PRIVATE KEY-----"
LOCKED_KEY = KEY.replace("\n", "\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,0A1B\n\n", 1)


@pytest.mark.parametrize(
    ("around", "secret"),
    [
        *(
            ("key @@.", f"{prefix}{SECRET}")
            for prefix in ("sk-", "sk_live_", "ghp_", "xoxb-", "hf_", "whsec_")
        ),
        ("@@", f"eyJ{SECRET}.{SECRET}.{SECRET}"),
        ("before\n@@\nafter", KEY),
        ("before\n@@\nafter", LOCKED_KEY),
        ("@@", KEY.replace("RSA PRIVATE KEY", "PGP PRIVATE KEY BLOCK")),
        ("Authorization: Bearer @@", SECRET),
        ("sent Bearer @@ twice", SECRET),
        ("Authorization: Token @@", "abcdefghijkl"),
        ("Cookie: @@\nHost: shop", "theme=dark; session=abcdef"),
        ("postgresql://app:@@@db/orders", "p@ss:word"),
        ("https://example.com/?access_token=@@&x=1", SECRET),
        ("Server=db;Password=@@;Timeout=3", "swordfish"),
        ("DB_PASSWORD=@@\nDEBUG=1", "a&b;c,d!"),
        ("İİİ DB_PASSWORD=@@ ./run", "supersecret"),
        ("aws_secret_access_key = @@\n", "wJalrXUtnFEMI/K7MDENG/bPxRfiCY"),
        ("POSTGRES_PASSWORD: @@\n", "swordfish"),
        ("bad password: @@, try again", "hunter2"),
        ("Login(password=@@)", "hunter2"),
        ('{"password": "@@", "user": "ada"}', "correct horse battery"),
        ('{"password":"@@"}', 'a\\"b'),
        (json.dumps('{"password": "@@"}'), "open sesame"),
        ('{"password": "@@"}', "<$Xy[9"),
        ("- name: DB_PASSWORD\n  value: @@\n", "swordfish"),
        ('{"name": "API_TOKEN", "value": "@@"}', "open sesame"),
        ('{"cvv": @@}', "123"),
        ("card_number: @@", "4242 4242 4242 4242"),
        ("API_KEY = '@@'", SECRET),
        ('api_key: str = "@@"', SECRET),
        ('os.environ["API_TOKEN"] = "@@"', SECRET),
        (":secret => '@@'", "pw"),
        ("<password>@@</password>", "swordfish"),
        ("deploy --api-token @@ --now", SECRET),
        ("curl -s -u ada:@@ https://example.com", "swordfish"),
        ("token=read(password='@@')", "swordfish"),
    ],
)
def test_a_secret_goes_whole_and_nothing_else_does(around, secret):
    expected = around.replace("@@", REDACTED)
    assert redact_text(around.replace("@@", secret)) == expected
    assert redact_text(expected) == expected


@pytest.mark.parametrize(
    "text",
    [
        "The token: a random string that the server checks.",
        "Use Bearer authentication, and pass --token to the command.",
        "token = read_token(path)",
        "token=read_token(path)",
        "connect(user=user, password=password)",
        "Client(\n    api_key=settings.openai_key,\n    token=self.oauth2_token\n)",
        "Hook(webhook_secret=webhook_secret or default)",
        "login(password=new_password, secret=None)",
        "password = new_password\ntoken = current\n",
        "def login(password: str, token: Optional[str] = None, secret: SecretStr = DEFAULT):",
        "interface Login {\n  password: string\n  token: string;\n}",
        'password = input("Password: ") or fallback("x")',
        'url = "?token=" + token + "&page=2"',
        'if token == "identifier" or kind is "password":',
        'fetch(url, {credentials: "include"})',
        'pad_token = "<|endoftext|>"',
        "password: ${{ secrets.DB }}\nTOKEN=$GITHUB_TOKEN\npostgresql://app:${PASSWORD}@db",
        "id-token: write\npersist-credentials: false",
        "see https://example.com:8080/a@b",
        '["http://localhost:80","ada@example.com"]',
        "ADR-0007@1a2b3c4d and task-management-system-redesign-2",
    ],
)
def test_ordinary_code_and_prose_are_kept(text):
    assert redact_text(text) == text


def test_secret_keys_are_removed_at_any_depth_and_counts_are_kept():
    value = {"calls": [{"headers": {"X-Api-Key": "k"}, "password": 1234}], "tokens": 5, "has_token": True}
    assert redact(value) == {
        "calls": [{"headers": {"X-Api-Key": REDACTED}, "password": REDACTED}],
        "tokens": 5,
        "has_token": True,
    }
    assert value["calls"][0]["password"] == 1234


def test_keys_that_are_secrets_go_and_their_values_stay():
    owners = {f"ghp_{SECRET}": "ada", 7: "bob", f"ghs_{SECRET}": "cy"}
    assert redact(redact(owners)) == {f"{REDACTED} 1": "ada", 7: "bob", f"{REDACTED} 3": "cy"}


def test_a_name_may_stand_beside_its_value():
    variables = [{"name": "DB_PASSWORD", "value": "x"}, {"name": "PORT", "value": "80"}]
    assert [each["value"] for each in redact(variables)] == [REDACTED, "80"]
    assert redact(["login", "--password", "x", "src/token", "y"])[2:] == [REDACTED, "src/token", "y"]
    record = {"kind": "decision", "source": "rotate-the-token", "content": "Do it monthly."}
    assert redact(record) == record


def test_no_repetition_makes_it_hang():
    """In linear time this takes a second or two. In quadratic time, any one of them takes many minutes."""
    script = """
from contextgate.redaction import redact_text
state = '<context-item kind="state" source="token"'
units = ["token=", "token=aaaaaaa", "token: a", "token='{", "token={", "sk-", "eyJ-", "://a:", "<secret>"]
for unit in [*units, state, state + ">\\n", "-----BEGIN PRIVATE KEY-----"]:
    redact_text(unit * (400_000 // len(unit)) + "(</secret")
"""
    assert subprocess.run([sys.executable, "-c", script], timeout=60, check=False).returncode == 0


NAMES = "password passwd passphrase secret card_number cvv cvc api_key token authorization credentials cookie"


@pytest.mark.parametrize("name", NAMES.split())
def test_each_name_is_found_when_it_is_the_only_hint(name):
    assert redact_text(f"{name} = 'x9-y8-z7'") == f"{name} = '{REDACTED}'"
