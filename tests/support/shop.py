"""A project with a shop's tools, for tests of runs."""

from dataclasses import dataclass

from pydantic import BaseModel

from contextgate import Project, Timing

QUICK = Timing(wait_s=5, settle_s=0, tries=1)


class Order(BaseModel):
    id: str
    refunded: bool


@dataclass
class Refund:
    order_id: str
    amount: int


def rule(when, effect="deny", tools="[refund]", title="Large refunds are not for agents"):
    return (
        f"---\nkind: rule\ntools: {tools}\nwhen: '{when}'\neffect: {effect}\n---\n# {title}\n\nAsk finance.\n"
    )


class Shop:
    def __init__(self, root, database_url=None):
        self.project = project = Project(root, database_url)
        self.paid = []

        @project.tool(resource="orders/{order_id}")
        def get_order(order_id: str) -> Order:
            """Look an order up."""
            if not order_id.startswith("o"):
                raise LookupError(f"no order {order_id}")
            return Order(id=order_id, refunded=any(order_id == paid for paid, _ in self.paid))

        @project.action(
            key="refund:{order_id}",
            resource="orders/{order_id}",
            precondition=lambda order_id: not get_order(order_id).refunded,
            postcondition=lambda order_id, result: get_order(order_id).refunded and result.amount > 0,
            timing=QUICK,
        )
        def refund(order_id: str, amount: int) -> Refund:
            """Pay an order back."""
            self.paid.append((order_id, amount))
            return Refund(order_id, amount)

        self.get_order, self.refund = get_order, refund

    def timeline(self, run, *kinds):
        return self.project._workspace.log.find(run_id=run.id, kinds=kinds, oldest_first=True, limit=None)
