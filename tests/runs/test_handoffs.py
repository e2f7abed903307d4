import asyncio

import pytest

from contextgate import FixProposal, Handoff, HandoffRejected, LimitExceeded, Project
from examples import story
from tests.support.repo import record


class Finding(Handoff):
    summary: str


def proposal(**change):
    fields = {"ticket_id": "T-42", "root_cause": "A race.", "files_changed": [story.DB], "tests_added": []}
    return fields | {"decisions_consulted": ["ADR-0007"], "open_questions": []} | change


def finding(*records):
    return {"summary": "Found it.", "decisions_consulted": list(records), "open_questions": []}


@pytest.fixture
def project(tmp_path):
    root = story.build(tmp_path / "story")
    config = "[limits]\nrepeated_errors = 3\n[roles.helper]\nspawns = ['helper']"
    others = {f"records/ADR-000{n}.md": record(f"Choice {n}", f"Words of {n}.") for n in range(1, 6)}
    story.commit(root, "Add roles and decisions", {"contextgate.toml": config, **others})
    with Project(root) as project:
        yield project


def codes(raised):
    return [each.code for each in raised.value.verdict.findings]


def test_citing_a_record_is_not_enough_until_the_run_was_shown_it(project):
    story.write(project.root, {story.DB: story.WITH_LOCK})
    with project.run("T-42") as run:
        with pytest.raises(HandoffRejected) as raised:
            run.handoff(FixProposal, proposal())
        assert codes(raised) == ["not_delivered"]
        packet = run.packet(paths=[story.DB])
        assert run.handoff(FixProposal, proposal()).packet_id == packet.id
        run.packet()
    assert asyncio.run(project.resume(run.id).ahandoff(FixProposal, proposal())).root_cause == "A race."


def test_a_record_opened_by_the_tool_counts_as_shown(project):
    story.write(project.root, {story.DB: story.WITH_LOCK})
    with project.run("T-42") as run:
        run.call("read_record", {"id": "adr 7"})
        assert run.handoff(FixProposal, proposal())


def test_a_handoff_is_held_against_the_real_diff(project):
    with project.run("T-42") as run:
        run.packet(paths=[story.DB])
        with pytest.raises(HandoffRejected, match="no diff"):
            run.handoff(FixProposal, proposal())
        story.write(project.root, {story.DB: story.WITH_RETRY})
        with pytest.raises(HandoffRejected, match="reintroduced"):
            run.handoff(FixProposal, proposal(), base="main")


def test_outside_git_only_a_handoff_that_claims_no_change_can_pass(shop):
    with shop.project.run("T") as run:
        assert run.handoff(Finding, finding()).summary == "Found it."
        with pytest.raises(HandoffRejected, match="ADR-9"):
            run.handoff(Finding, finding("ADR-9"))
        with pytest.raises(HandoffRejected, match="not in a git repository"):
            run.handoff(FixProposal, proposal())


def test_output_that_keeps_failing_to_parse_ends_the_loop(project):
    with project.run("T-42") as run:
        for _ in range(3):
            with pytest.raises(HandoffRejected, match="`summary` is missing") as raised:
                run.handoff(Finding, '{"decisions_consulted": [], "open_questions": []}')
        assert raised.value.verdict is None
        with pytest.raises(LimitExceeded):
            run.handoff(Finding, finding())


def test_nothing_is_lost_over_five_handoffs(project):
    texts = [project.index.get(f"ADR-000{n}").text for n in range(1, 6)]
    handoff = None
    with project.run("T-42") as run:
        for number in range(1, 6):
            with run.spawn("helper", handoff=handoff) as child:
                child.packet()
                child.call("read_record", {"id": f"ADR-{number}"})
                handoff = child.handoff(Finding, finding(f"ADR-{number}"))  # and forgets the earlier ones
            handoff = Finding.model_validate_json(handoff.model_dump_json())
        with run.spawn("helper", handoff=handoff) as last:
            pass
    packet = project.resume(last.id).packet()
    assert [item.content for item in packet.items if item.kind == "decision"] == texts
    assert "Found it." in packet.render()


def test_children_in_parallel_know_only_their_own_handoff(project):
    async def child_sees(run, record):
        async with run.spawn("helper", handoff=Finding(**finding(record))) as child:
            return [item.source for item in (await child.apacket()).items]

    async def main():
        async with project.run("T-42") as run:
            await run.apacket(paths=[story.DB], state={"schema": lambda: 14})
            return await asyncio.gather(child_sees(run, "ADR-1"), child_sees(run, "ADR-2"))

    first, second = asyncio.run(main())
    assert first == [project.index.get("ADR-1").id, "handoff:Finding"]
    assert second == [project.index.get("ADR-2").id, "handoff:Finding"]
