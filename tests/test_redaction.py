import pytest

from contextgate.redaction import REDACTED, redact, redact_text

SECRET = "a1B2c3D4" * 4


@pytest.mark.parametrize(
    "text",
    [
        f"key sk-{SECRET}",
        f"sk_live_{SECRET}",
        f"ghp_{SECRET}",
        f"xoxb-{SECRET}",
        f"Authorization: Bearer {SECRET}",
        f"postgresql://app:{SECRET}@db/orders",
        f"https://example.com/?access_token={SECRET}&x=1",
        f'{{"password": "{SECRET}"}}',
        f"API_KEY = '{SECRET}'",
        f"password: {SECRET}",
        f"eyJ{SECRET}.{SECRET}.{SECRET}",
        f"-----BEGIN RSA PRIVATE KEY-----\n{SECRET}\n-----END RSA PRIVATE KEY-----",
    ],
)
def test_known_shapes_are_removed_once(text):
    cleaned = redact_text(text)
    assert SECRET not in cleaned
    assert redact_text(cleaned) == cleaned != text


@pytest.mark.parametrize(
    "text",
    [
        "The token: a random string that the server checks.",
        "token = read_token(path)",
        "token=read_token(path)",
        "see https://example.com:8080/a@b",
        "ADR-0007@1a2b3c4d and task-management-system-redesign-2",
    ],
)
def test_ordinary_text_is_kept(text):
    assert redact_text(text) == text


def test_secret_keys_are_removed_at_any_depth_and_counts_are_kept():
    value = {"calls": [{"headers": {"X-Api-Key": "k"}, "password": 1234}], "tokens": 5, "token_budget": 9}
    assert redact(value) == {
        "calls": [{"headers": {"X-Api-Key": REDACTED}, "password": REDACTED}],
        "tokens": 5,
        "token_budget": 9,
    }
    assert value["calls"][0]["password"] == 1234
