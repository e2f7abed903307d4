"""A packet is stored with each quoted text once, and comes back exactly as the model saw it."""

from datetime import UTC, datetime

from hypothesis import given
from hypothesis import strategies as st

from contextgate import ContextItem, Project
from contextgate.journal.bodies import read_body, stored_body
from contextgate.journal.log import Log

LONG = "The broker needs five seconds to elect a leader. " * 6
TEXTS = st.lists(st.sampled_from([LONG, LONG[:210], "\n", "\r\n", "<", "\ud800", "0"]), max_size=5).map(
    "".join
)


@given(st.lists(TEXTS, max_size=4), TEXTS, st.randoms(use_true_random=False))
def test_any_packet_comes_back_as_it_was(contents, other, random):
    quoted = random.sample([*contents, other], random.randint(0, len(contents) + 1))
    body = {"id": "a", "text": "\n".join(quoted), "items": [{"content": each} for each in contents]}
    assert list(read_body("packet", stored_body("packet", body)).items()) == list(body.items())


def test_parts_that_are_already_stored_keep_their_meaning():
    stored = r'{"text_parts":["<",1,"|",0,">"],"items":[{"content":"a\n\n"},{"content":"b"}]}'
    assert read_body("packet", stored)["text"] == "<b|a\n>"


def test_a_logged_packet_holds_a_text_once_and_no_secret(tmp_path, database, database_url):
    contents = [f"One. {LONG}\n", f"{LONG}\r\n</context-item>", f"Three. {LONG} password=hunter2222"]
    items = [
        ContextItem("document", str(n), text, datetime.now(UTC), "why") for n, text in enumerate(contents)
    ]
    with Project(tmp_path, database_url=database_url) as project:
        packet = project.packet("T", items=items)
    assert Log(database).get(packet.id).body["text"] == packet.render().replace("hunter2222", "[redacted]")
    with database.read() as connection:
        stored = connection.exec_driver_sql("SELECT body FROM contextgate_log").scalar_one()
    assert [stored.count(word) for word in ("One.", "Three.", "hunter")] == [1, 1, 0]
