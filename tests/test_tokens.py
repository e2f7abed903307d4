import pytest

from contextgate.tokens import estimate_tokens


# The counts are those of the o200k vocabulary.
@pytest.mark.parametrize(
    ("text", "real"),
    [
        ("Do not retry the order write. Make writers take turns with a lock.", 15),
        ("def add_item(store, order_id):\n    return store.get(order_id, [])\n", 16),
        ('{"id":1042,"paid":true,"items":[{"sku":"A-17","n":2}]}', 24),
        ("3f2b8c1e-9d4a-4f6b-8a7c-5e1d2c3b4a59", 35),
        ("q83vEjRWeJq83vEjRWeJkKvN7xI0VniQq83vEjRWeJA=", 32),
        ("注文の書き込みは再試行しない。", 12),
        ("Мы не повторяем запись заказа.", 7),
        ("🧪🚀🪲", 8),
        pytest.param("a" * 400, 50, id="one long word"),
        ("", 0),
    ],
)
def test_the_estimate_errs_high_but_not_wildly(text, real):
    assert real <= estimate_tokens(text) <= 2.5 * real
