"""contextgate, with the same lease and the same wait for a late request as the peers."""

from benchmarks.guards import LEASE_S, SETTLE_S, Guard
from benchmarks.providers import RECEIPT, Provider
from contextgate import Absent, Landed, Ledger, Timing, execute


def guard(url: str, provider: Provider) -> Guard:
    ledger, timing = Ledger(url), Timing(lease_s=LEASE_S, settle_s=SETTLE_S)
    ledger.seen("any")  # opens the database

    def call(key: str) -> object:
        return execute(
            lambda: provider.apply(key),
            precondition=lambda: True,  # so that only the ledger stands between a retry and a duplicate
            postcondition=lambda: provider.count(key) > 0,
            reconcile=lambda: Landed(RECEIPT) if provider.count(key) else Absent(),
            idempotency_key=key,
            args={"amount": 500},
            ledger=ledger,
            timing=timing,
        )

    return call
