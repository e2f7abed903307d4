"""What the guards of the three frameworks have in common: their options."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, ClassVar

from contextgate.gate import Handoff
from contextgate.packets.targets import Paths
from contextgate.runs import Run
from contextgate.runs.bridge import Bridge
from contextgate.runs.foreign_tools import Actions, Reads
from contextgate.tools.call import ControlFlow


class BaseGuard:
    _control_flow: ClassVar[ControlFlow] = ControlFlow()

    def __init__(
        self,
        run: Run,
        paths: Paths = (),
        *,
        actions: Actions | None = None,
        reads: Reads = (),
        strict: bool = False,
        inject: Mapping[str, Any] | None = None,
        handoff: type[Handoff] | None = None,
        retries: int = 2,
        base: str | None = None,
        accept: Iterable[str] = (),
    ) -> None:
        """Put an agent under a run.

        The packet's bytes stay the same in every request, also after `Project.resume`, until `Run.packet` is
        called again. Call that first to give it live state. `read_record` and `read_result` are added if the
        role allows them, and other built-in tools if it lists them by name. Tools that the role forbids stay
        in the model's list, and are refused when called. Only text results are cut to their head and tail.

        Only a tool's own approval pauses the agent. If it calls another action that needs one, the model gets
        `error[approval_pending]`. A yes counts only for the approval that the call paused on, so a call whose
        injected values or arguments have changed since is asked about again. If calls for two accounts have
        paused with the same call id and arguments, a new run takes no yes: resume the run, or grant it in the
        journal.

        Args:
            paths: What the packet is for. A packet that the run already has for them is used as it is.
            actions: Existing tools to put under the ledger, each with a key or `Project.action` options.
            reads: Existing tools that only read: names, or each one's resource by its name.
            strict: Refuse a tool that is not decorated, built in, or in `actions` or `reads`.
            inject: Values for the tools' injected parameters, besides those of the run.
            handoff: What the final output must parse as. An output that is a Handoff is gated anyway.
            retries: How often a rejected output goes back to the model before HandoffRejected is raised.
            base: As for `Run.handoff`.
            accept: As for `Run.handoff`.
        """
        super().__init__()
        accept = tuple(accept) if isinstance(accept, Iterator) else accept  # each try reads it
        self._bridge = Bridge(
            run,
            paths,
            actions=actions,
            reads=reads,
            strict=strict,
            inject=inject,
            control_flow=self._control_flow,
            handoff=handoff,
            retries=retries,
            base=base,
            accept=accept,
        )

    @property
    def accepted(self) -> Handoff | None:
        """The latest final output, parsed, if it passed the gate."""
        return self._bridge.accepted
