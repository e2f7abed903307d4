"""`contextgate show`"""

from contextgate.cli.common import Json, print_json, say
from contextgate.errors import NotFound
from contextgate.packets.render import render_item
from contextgate.workflow.packet import open_record
from contextgate.workflow.workspace import Workspace


def show(id: str, /, *, json: Json = False) -> None:
    """Show a record with its receipt, or a logged packet.

    Parameters
    ----------
    id
        A record in any spelling, or the start of an id from the log.
    """
    with Workspace() as workspace:
        try:
            item = open_record(workspace, id)
        except NotFound as error:
            if error.candidates:
                raise
            body = workspace.log.get(id).body
            print_json(body) if json else say(body["text"])
            return
    if json:
        print_json({"id": item.source, "kind": item.kind, "text": item.content, "receipt": item.receipt})
    else:
        say(render_item(item).removesuffix("\n"))
