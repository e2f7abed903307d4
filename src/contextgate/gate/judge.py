"""Puts the gate's rules together: a change and its author's claims in, a verdict out."""

import secrets
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from contextgate.gate.change import Change
from contextgate.gate.citations import Obligation, citation_faults, cite, obligations, shown, unmet
from contextgate.gate.claims import Claims
from contextgate.gate.declared import claimed_test, homes, missing_test, undeclared
from contextgate.gate.policy import ACCEPTABLE, for_people, next_step, settle, subject
from contextgate.models import Evidence, Finding, Verdict
from contextgate.paths import relative
from contextgate.text import one_line, some


def judge(
    change: Change,
    claims: Claims,
    evidence: Evidence,
    delivered: Sequence[str],
    accept: Sequence[str],
    *,
    must_cite: bool,
) -> Verdict:
    """Without `must_cite`, the records that bind the change are shown and not required."""
    findings = list(change.record_findings())  # first, since over a broken record nothing else can be told
    binding = obligations(change.links, change.line_of)
    required = binding if must_cite else []
    findings += _citation_findings(change, claims, required, evidence, delivered)
    findings += () if must_cite else shown(binding, [change.cite(text) for text in claims.consulted])
    findings += _declaration_findings(change, claims)
    findings += change.code_findings()
    ids_of = partial(_ids_of, change, _contested(findings))
    overrides = {one: reason for name, reason in claims.overrides for one in ids_of(name)}
    accepted = {one for name in accept for one in ({name} if name == "all" else ids_of(name))}
    findings = settle(findings, change.gate if must_cite else for_people(change.gate), accepted, overrides)
    errors = [finding for finding in findings if finding.severity == "error"]
    is_enforced = change.gate.mode == "enforce"
    return Verdict(
        id=secrets.token_hex(8),
        passed=not (errors and is_enforced),
        required=[owed.record.id for owed in required],
        findings=findings if is_enforced else [replace(finding, severity="warning") for finding in findings],
        notes=[*_notes_on_consent(findings, accepted, overrides), *_notes_on(change, errors)],
        next_step=next_step(errors, evidence=evidence, has_proposal=claims.in_proposal, overridden=overrides),
    )


def _citation_findings(
    change: Change,
    claims: Claims,
    required: Sequence[Obligation],
    evidence: Evidence,
    delivered: Sequence[str],
) -> list[Finding]:
    citations = [change.cite(text) for text in claims.consulted]
    deliveries = [change.cite(receipt) for receipt in delivered] if evidence == "logged" else []
    faults = list(citation_faults(citations))
    stale = {fault.record for fault in faults if fault.code == "stale_receipt"}
    owed = [obligation for obligation in required if obligation.record.id not in stale]
    return [*faults, *unmet(owed, citations, evidence, deliveries)]


def _declaration_findings(change: Change, claims: Claims) -> Iterator[Finding]:
    spell = partial(relative, root=change.base.root)
    tests = [claimed_test(text, spell, change.files) for text in claims.tests]
    if claims.files is not None:
        yield from undeclared(change.in_scope, [*map(spell, claims.files), *(test.path for test in tests)])
    texts = change.diff.new_texts(sorted({file.path for test in tests for file in homes(test, change.files)}))
    yield from filter(None, (missing_test(test, change.files, texts) for test in tests))


def _contested(findings: Sequence[Finding]) -> set[str]:
    return {subject(finding) for finding in findings if finding.code in ACCEPTABLE}


def _ids_of(change: Change, contested: set[str], reference: str) -> set[str]:
    """The id that a reference means. A log that is a record as a whole stands for its entries too."""
    cited = change.cite(reference)
    own = {next((record.id for record in cited.versions), reference)}
    parts = (record for name in contested if "#" in name for record in change.cite(name).versions)
    entries = {record.id for record in parts if record.anchor and cited.names(record)}
    return (entries | (own & contested)) or own


def _notes_on_consent(
    findings: Sequence[Finding], accepted: set[str], overrides: Mapping[str, str]
) -> Iterator[str]:
    """An override is quoted in the finding that it answers; these answer none."""
    contested = _contested(findings)
    for name in sorted(overrides.keys() - contested)[:20]:
        yield f'The author asks to override {one_line(name)}: "{one_line(overrides[name], 500)}"'
    if idle := sorted(accepted - contested - {"all"}):
        yield f"There was nothing to accept for {some(idle, 5)}."


def _notes_on(change: Change, errors: Sequence[Finding]) -> Iterator[str]:
    base = one_line(change.range.name)
    if not change.files:
        yield f"Nothing has changed since {base}."
    if errors and change.gate.mode == "warn":
        yield 'This change would be rejected, were it not for `mode = "warn"`.'
    unread = [error.record for error in errors if error.record and error.code == "not_consulted"]
    may_lack = change.range.fork != change.range.base or any(
        error.code == "record_weakened" for error in errors
    )
    if absent := [name for name in unread if may_lack and not cite(name, [change.head]).versions]:
        yield (
            f"{base} has {some(absent, 5)}, and this branch does not: "
            f"add `--base {shlex.quote(base)}` to `contextgate show` or `contextgate packet`."
        )
    yield from change.notes
    if change.repository.is_shallow:
        yield "This clone is shallow, so older reverts were not seen. Run `git fetch --unshallow origin`."
