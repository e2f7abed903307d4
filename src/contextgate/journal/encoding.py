"""Writes the JSON that the ledger stores."""

import json
from collections.abc import Callable
from typing import Any


def json_writer(**options: Any) -> Callable[[Any], str]:
    """Give `json.dumps` with these options, for data that is known not to hold itself.

    `dumps` builds its C encoder anew at each call, which costs more than encoding a row does.
    """
    slow = json.JSONEncoder(check_circular=False, **options)
    try:
        chunks = json.encoder.c_make_encoder(  # type: ignore[attr-defined]
            *(None, slow.default, json.encoder.encode_basestring_ascii, None),
            *(slow.key_separator, slow.item_separator, slow.sort_keys, slow.skipkeys, slow.allow_nan),
        )
    except (AttributeError, TypeError):  # it is not part of the module's promise
        return slow.encode
    return lambda data: "".join(chunks(data, 0))
