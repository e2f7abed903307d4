"""Middleware that makes agents safe to trust with a codebase and with real actions.

Names load on first use, so importing this package costs next to nothing.
"""

TYPE_CHECKING = False  # spares the import of `typing`
if TYPE_CHECKING:
    from contextgate.actions import Absent, Landed, Ledger, Timing, aexecute, current_attempt, execute
    from contextgate.actions.attempt import CurrentAttempt
    from contextgate.actions.entries import Attempt, Entry, JobEntry, Page, Resolution
    from contextgate.actions.jobs import Job
    from contextgate.actions.notice import Notice
    from contextgate.actions.waiting import Waiting
    from contextgate.actions.watch import Watch
    from contextgate.conversation import Compacted, acompact, clear_tool_results, compact, compact_error
    from contextgate.errors import (
        ActionError,
        ApprovalDenied,
        ApprovalPending,
        BudgetExceeded,
        CannotTell,
        ContextGateError,
        GitError,
        HandoffRejected,
        InProgress,
        InvalidCall,
        InvalidInput,
        JobHalted,
        JournalError,
        JournalTooNew,
        KeyConflict,
        LimitExceeded,
        MissingExtra,
        NotApplied,
        NotFound,
        NotPermitted,
        OutcomeUnknown,
        PostconditionFailed,
        PreconditionFailed,
        Refused,
        ResultUnavailable,
        RuleViolation,
        StaleState,
    )
    from contextgate.gate import FixProposal, Handoff, Override, review_gate
    from contextgate.journal.approvals import Approval, Approvals
    from contextgate.journal.runs import Totals
    from contextgate.models import Finding, Line, Link, Problem, Record, Rule, Verdict
    from contextgate.packets import ContextItem, ContextPacket
    from contextgate.packets.evals import CaseResult, Evaluation
    from contextgate.packets.items import Omission
    from contextgate.project import Project
    from contextgate.records.lookup import Lookup
    from contextgate.runs import Reply, Run
    from contextgate.runs.run import Turn
    from contextgate.tools.recovery import Recovery

__version__ = "0.2.0"
__all__ = [
    "Absent",
    "ActionError",
    "Approval",
    "ApprovalDenied",
    "ApprovalPending",
    "Approvals",
    "Attempt",
    "BudgetExceeded",
    "CannotTell",
    "CaseResult",
    "Compacted",
    "ContextGateError",
    "ContextItem",
    "ContextPacket",
    "CurrentAttempt",
    "Entry",
    "Evaluation",
    "Finding",
    "FixProposal",
    "GitError",
    "Handoff",
    "HandoffRejected",
    "InProgress",
    "InvalidCall",
    "InvalidInput",
    "Job",
    "JobEntry",
    "JobHalted",
    "JournalError",
    "JournalTooNew",
    "KeyConflict",
    "Landed",
    "Ledger",
    "LimitExceeded",
    "Line",
    "Link",
    "Lookup",
    "MissingExtra",
    "NotApplied",
    "NotFound",
    "NotPermitted",
    "Notice",
    "Omission",
    "OutcomeUnknown",
    "Override",
    "Page",
    "PostconditionFailed",
    "PreconditionFailed",
    "Problem",
    "Project",
    "Record",
    "Recovery",
    "Refused",
    "Reply",
    "Resolution",
    "ResultUnavailable",
    "Rule",
    "RuleViolation",
    "Run",
    "StaleState",
    "Timing",
    "Totals",
    "Turn",
    "Verdict",
    "Waiting",
    "Watch",
    "acompact",
    "aexecute",
    "clear_tool_results",
    "compact",
    "compact_error",
    "current_attempt",
    "execute",
    "review_gate",
]

_HOMES = {
    "actions": "Absent Landed Ledger Timing aexecute current_attempt execute",
    "actions.attempt": "CurrentAttempt",
    "actions.entries": "Attempt Entry JobEntry Page Resolution",
    "actions.jobs": "Job",
    "actions.notice": "Notice",
    "actions.waiting": "Waiting",
    "actions.watch": "Watch",
    "conversation": "Compacted acompact clear_tool_results compact compact_error",
    "gate": "FixProposal Handoff Override review_gate",
    "journal.approvals": "Approval Approvals",
    "journal.runs": "Totals",
    "models": "Finding Line Link Problem Record Rule Verdict",
    "packets": "ContextItem ContextPacket",
    "packets.evals": "CaseResult Evaluation",
    "packets.items": "Omission",
    "project": "Project",
    "records.lookup": "Lookup",
    "runs": "Reply Run",
    "runs.run": "Turn",
    "tools.recovery": "Recovery",
}


def __dir__() -> list[str]:
    return list(__all__)


if not TYPE_CHECKING:  # hidden, so that a type checker still reports a misspelt name

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'contextgate' has no attribute {name!r}")
        from importlib import import_module

        home = next((module for module, names in _HOMES.items() if name in names.split()), "errors")
        globals()[name] = value = getattr(import_module(f"contextgate.{home}"), name)
        return value
