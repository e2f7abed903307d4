"""exactly-once: its decorator. It syncs its commits on PostgreSQL, but not on SQLite."""

from exactly_once import ProbeResult, Store, Verdict, check_then_decide, once

from benchmarks.guards import LEASE_S, Guard, sqlite_file
from benchmarks.providers import RECEIPT, Provider


def guard(url: str, provider: Provider, **options: object) -> Guard:
    store = Store.sqlite(sqlite_file(url)) if url.startswith("sqlite") else Store.postgres(url)

    def refund(key: str) -> object:
        return provider.apply(key)

    call: Guard = once(store, key=lambda key: key, **options)(refund)
    return call


def probing(url: str, provider: Provider) -> Guard:
    def probe(key: str) -> object:
        if provider.count(key):
            return ProbeResult(Verdict.COMMITTED, RECEIPT)
        return ProbeResult(Verdict.NOT_COMMITTED)

    return guard(url, provider, policy=check_then_decide(probe), lease_ttl=LEASE_S)
