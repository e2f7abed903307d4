import re

from contextgate import NotFound

SKILL = (
    "---\nname: release\ndescription: How to cut a release.\n---\n# Release\n\nTag it, then sign the tag.\n"
)


def test_a_skill_costs_one_line_and_opens_with_a_receipt(shop):
    file = shop.project.root / "records/skills/release/SKILL.md"
    file.parent.mkdir(parents=True)
    file.write_text(SKILL)
    with shop.project.run("T") as run:
        packet = run.packet().render()
        (skill,) = shop.project.index.records()
        opened = run.call("read_record", {"id": skill.id}).text
        assert isinstance(run.call("read_record", {"id": "../../etc/passwd"}).error, NotFound)
    assert "How to cut a release." in packet
    assert "sign the tag" not in packet
    assert "sign the tag" in opened
    receipt = re.search(rf"{skill.id}@[0-9a-f]{{8}}", opened)[0]
    assert receipt not in shop.project.run("U").call("read_run", {"id": run.id}).text


def test_an_oversized_result_is_shown_by_its_ends_and_read_back_in_pieces(shop, call):
    whole = "".join(f"line {number} é\n" for number in range(6000))
    shop.project.tool(name="dump")(lambda: whole)
    with shop.project.run("T") as run:
        reply = call(run, "dump")
        assert reply.value == whole
        assert len(reply.text) < 7000
        assert reply.text.startswith("line 0 ")
        assert reply.text.endswith("line 5999 é\n")
        id, pieces = re.search(r'id="(\w+)"', reply.text)[1], ""
        while len(pieces) < len(whole):
            pieces += call(run, "read_result", {"id": id, "offset": len(pieces)}).text.rpartition("\n[")[0]
        assert pieces == whole
        assert isinstance(call(run, "read_result", {"id": id[:6]}).error, NotFound)


def test_an_earlier_run_is_read_by_its_id_a_page_at_a_time(shop):
    with shop.project.run("T-1") as earlier:
        for number in range(60):
            earlier.call("get_order", {"order_id": f"o{number}"})
    with shop.project.run("T-2") as run:
        first = run.call("read_run", {"id": earlier.id}).text
        second = run.call("read_run", {"id": earlier.id, "after": re.search(r"after=(\d+)", first)[1]}).text
    assert re.findall(r'"order_id": "o(\d+)"', first + second) == [str(number) for number in range(60)]


def test_a_note_comes_back_in_later_packets_and_never_binds(shop):
    with shop.project.run("T-1") as run:
        assert run.call("write_note", {"title": "To do", "body": "- rename the column"}).ok
        assert run.call("write_note", {"title": "To do", "body": "- drop the index"}).ok
        assert run.call("write_note", {"title": "Lesson", "body": "Slow disk.", "paths": ["db.py"]}).ok
    later = shop.project.run("T-2").packet(paths=["db.py"]).render()
    assert "drop the index" in later
    assert "Slow disk." in later
    assert "rename the column" not in later
    assert shop.project.index.by_path("db.py") == []
