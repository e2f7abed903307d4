import argparse
import inspect
from pathlib import Path

import pytest

from contextgate.definitions import definitions, enclosing, holding, named

PYTHON = '''\
import os

class Store:
    """Keeps orders.

def not_code():
    """

    @retry
    def save(
        self, order
    ) -> None:
        if order:
            write(order)
# a remark at the margin
        done()

    # Reads one.
    async def load(self): ...

def save():
    check(1)
'''
GO = """\
// Close ends it.
func (s *Server) Close() error {
\tif s.open {
\t\tgo func() {
\t\t}()
\t}
retry:
\treturn nil
}

type Server struct {
\topen bool
}
"""
C = """\
static int parse(const char *arg,
\t\t int flags)
{
\tstruct commit *c = lookup(arg);
\tstruct strbuf buf = STRBUF_INIT;
#ifdef X
\twhile (c) {
\t}
#endif
}
int declared(void);
struct option {
\tint n;
};
"""
RUST = """\
impl<T: Send> Drop for Queue<T> {
    #[inline]
    pub(crate) unsafe fn drop(&mut self)
    where
        T: Sized,
    {
        pop(self);
    }
}
"""
JAVA = """\
public final class Orders extends Base {
    @Override
    public List<Order> find(String id) throws IOException {
        run(() -> {
        });
    }
}
"""
TYPESCRIPT = """\
export const load = async (id: string): Promise<void> => {
  describe("x", () => {
  });
};
export class Cart {
  async add(item: Item): Promise<void> {
    save(item);
  }
}
"""
RUBY = """\
class Cart
  def self.empty?
    true
  rescue
    false
  end
end
"""


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (PYTHON, [("Store", 3, 19), ("Store.save", 9, 16), ("Store.load", 18, 19), ("save", 21, 22)]),
        (GO, [("Server.Close", 1, 9), ("Server", 11, 13)]),
        (C, [("parse", 1, 10), ("option", 12, 14)]),
        (RUST, [("Queue", 1, 9), ("Queue.drop", 2, 8)]),
        (JAVA, [("Orders", 1, 7), ("Orders.find", 2, 6)]),
        (TYPESCRIPT, [("load", 1, 4), ("Cart", 5, 9), ("Cart.add", 6, 8)]),
        (RUBY, [("Cart", 1, 7), ("Cart.empty?", 2, 6)]),
    ],
    ids=["python", "go", "c", "rust", "java", "typescript", "ruby"],
)
def test_each_definition_has_its_name_and_lines(source, expected):
    assert [(one.name, one.first, one.last) for one in definitions(source.splitlines())] == expected


def test_a_full_name_wins_over_a_method_of_that_name():
    found = definitions(PYTHON.splitlines())
    assert [one.header for one in named(found, "save")] == [21]
    assert [one.header for one in named(found, "Store::save")] == [10]
    assert [one.header for one in named(found, "load()")] == [19]
    assert named(found, "ave") == []


def test_a_line_belongs_to_the_innermost_definition():
    found = definitions(PYTHON.splitlines())
    assert enclosing(found, 14).name == "Store.save"
    assert enclosing(found, 5).name == "Store"
    assert enclosing(found, 1) is None


@pytest.mark.parametrize(
    "start",
    ['def a():\n    x = "\'\'\'"\n    y = 1  # """\n    z = 2\n', "func a() {\n\tx := `\nfunc no() {\n`}\n"],
)
def test_quotes_inside_strings_and_text_at_the_margin_end_nothing(start):
    found = definitions(f"{start}const b = async (\n  x,\n) => {{\n}}".splitlines())
    assert [(one.name, one.first, one.last) for one in found] == [("a", 1, 4), ("b", 5, 8)]


def test_reading_only_the_outermost_blocks_finds_the_same_definitions():
    lines = Path(inspect.getfile(argparse)).read_text().split("\n")
    found = definitions(lines)
    for number in range(1, len(lines) + 1, 37):
        inner = enclosing(found, number)
        assert holding(lines, [number]) == ({inner.name} if inner else set())
