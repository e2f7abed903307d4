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


def looking(url: str, provider: Provider) -> Guard:
    return guard(url, provider, policy=_probing(provider, Verdict.NOT_COMMITTED), lease_ttl=LEASE_S)


def careful(url: str, provider: Provider) -> Guard:
    """An effect that is not there may yet come, so its key stays in quarantine."""
    return guard(url, provider, policy=_probing(provider, Verdict.UNKNOWN))


def _probing(provider: Provider, if_absent: object) -> object:
    def probe(key: str) -> object:
        return ProbeResult(Verdict.COMMITTED, RECEIPT) if provider.count(key) else ProbeResult(if_absent)

    return check_then_decide(probe)
