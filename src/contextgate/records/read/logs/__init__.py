"""Files that hold many decisions, as `DECISIONS.md` does.

A file named as a log (`DECISIONS.md`, `decision-log.md`, a README alone in `decisions/`) is one unless it
has the sections of a single decision. `adr.md`, `api-decisions.md` or a file that `[records] include` names
is one if it has two entries with ids. Down to one entry it is a single record again, which the gate reports
as that entry's deletion.

An entry is a heading with an id (`D-12`, `Decision 3`, or any prefix used three times), another heading
that does more than group entries, a row of a table of decisions, or a numbered paragraph, bullet or bold
statement. A topic with plain bullets is one entry. Templates, sections about the log itself, and bare links
are none.

Its status comes from a mark in its heading, else its text, else the table of contents or a heading above.
Adding an entry changes no other's id or receipt, unless they are renumbered. The log's `about` and `tenant`
hold for every entry.

A log that `include` names, that lies among records, or that has `id` or `paths`, is also a record as a
whole. That binds only its declared paths and the code that cites the file. Citing, overriding or accepting
it does so for every entry.
"""
