"""Refunds five orders through a service that drops replies and sometimes answers 200 without doing anything.

The caller simply retries until it gets an answer, and each order is still refunded once.
Run it with `python examples/refund.py`.
"""

import tempfile
import time

from refund_service import FAULTS, Refund, Shop, running

from contextgate import ActionError, Ledger, Timing, execute


def refund_once(shop: Shop, ledger: Ledger, order: str, amount: int) -> Refund:
    return execute(
        lambda: shop.refund(order, amount),
        precondition=lambda: not shop.refunds(order),
        postcondition=lambda: bool(shop.refunds(order)),
        reconcile=lambda: shop.look_for_refund(order),
        idempotency_key=f"refund:{order}",
        args={"amount": amount},
        returns=Refund,
        ledger=ledger,
        timing=Timing(settle_s=0.3),  # this service applies a request at once or never
    )


def refund_patiently(shop: Shop, ledger: Ledger, order: str) -> Refund:
    while True:
        try:
            return refund_once(shop, ledger, order, 25)
        except (ActionError, OSError) as error:
            print(f"  {type(error).__name__}; calling again with the same key")
            time.sleep(0.4)


def main() -> None:
    with (
        running(FAULTS) as service,
        tempfile.TemporaryDirectory() as folder,
        Ledger(f"sqlite:///{folder}/ledger.db") as ledger,
    ):
        shop = Shop(service.url)
        for order in ("order-1", *FAULTS):
            print(f"{order}: the service {FAULTS.get(order, 'works')}")
            refund = refund_patiently(shop, ledger, order)
            print(f"  {refund}; refunds made: {len(shop.refunds(order))}")


if __name__ == "__main__":
    main()
