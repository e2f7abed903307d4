"""`contextgate show`"""

from pathlib import Path

from contextgate.cli.common import Json, print_json, say
from contextgate.cli.entries import entry_document, print_entry
from contextgate.cli.log import From
from contextgate.errors import InvalidInput
from contextgate.packets import ContextItem
from contextgate.packets.render import render_item
from contextgate.workflow.inspection.journal import open_journal
from contextgate.workflow.inspection.lookup import is_export, look_up


def show(
    id: str, /, *, base: str | None = None, text: bool = False, file: From = None, json: Json = False
) -> None:
    """Show a record with its receipt, anything in the log, or an exported file.

    Parameters
    ----------
    id
        A record in any spelling, the start of an id from the log, or a file that `export` made.
    base
        The branch to take a record from if the working tree lacks it.
    text
        Of a packet, print only the text that the agent saw.
    """
    is_file = file is None and is_export(Path(id))
    with open_journal(id if is_file else file) as journal:
        found = look_up(journal, journal.root_id if is_file and journal.root_id else id, base)
        if isinstance(found, ContextItem):
            _print_record(found, as_json=json)
        elif json:
            print_json(entry_document(journal, found))
        elif not text:
            print_entry(journal, found)
        elif isinstance(seen := found.body.get("text"), str):
            say(seen.removesuffix("\n"))
        else:
            raise InvalidInput(f"{found.id} is a {found.kind}, which has no text.", "Leave out --text.")


def _print_record(item: ContextItem, *, as_json: bool) -> None:
    if as_json:
        print_json({"id": item.source, "kind": item.kind, "text": item.content, "receipt": item.receipt})
    else:
        say(render_item(item).removesuffix("\n"))
