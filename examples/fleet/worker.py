"""One worker of the fleet. Temporal retries an activity until it succeeds; the ledger makes that safe.

python -m examples.fleet.worker TEMPORAL_ADDRESS SHOP_URL, with the journal in CONTEXTGATE_DATABASE_URL
"""

import asyncio
import logging
import os
import sys

from temporalio import activity
from temporalio.client import Client
from temporalio.exceptions import ApplicationError
from temporalio.worker import Worker

from contextgate import ActionError, Ledger, Timing, aexecute
from examples.fleet.workflow import QUEUE, RefundOrder
from examples.refund_service import Refund, Shop


class Activities:
    def __init__(self, shop: Shop, ledger: Ledger) -> None:
        self._shop, self._ledger = shop, ledger

    @activity.defn
    async def refund(self, order: str) -> Refund:
        shop = self._shop
        try:
            return await aexecute(
                lambda: shop.refund(order, 25),
                precondition=lambda: True,  # left open, so that only the ledger prevents a duplicate here
                postcondition=lambda: bool(shop.refunds(order)),
                reconcile=lambda: shop.look_for_refund(order),
                idempotency_key=f"refund:{order}",  # the business's key, not the workflow's id
                returns=Refund,
                ledger=self._ledger,
                timing=Timing(wait_s=1, lease_s=5, settle_s=1),
            )
        except ActionError as error:
            raise ApplicationError(str(error), type=error.code, non_retryable=not error.retryable) from error


async def serve(address: str, activities: Activities) -> None:
    client = await Client.connect(address)
    await Worker(client, task_queue=QUEUE, workflows=[RefundOrder], activities=[activities.refund]).run()


if __name__ == "__main__":
    # Temporal warns of every fault that the service injects.
    logging.getLogger("temporalio").setLevel(logging.ERROR)
    with Ledger(os.environ["CONTEXTGATE_DATABASE_URL"]) as ledger:
        asyncio.run(serve(sys.argv[1], Activities(Shop(sys.argv[2]), ledger)))
