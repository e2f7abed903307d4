"""Starts PostgreSQL, Temporal, a payment service and three workers, and kills a worker in mid-activity.

Every order is submitted twice. The exit status is 0 only if each was refunded exactly once.
"""

import asyncio
import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from temporalio.client import Client

from contextgate import Ledger
from examples import refund_service
from examples.fleet import programs
from examples.fleet.workflow import QUEUE, RefundOrder
from examples.postgres import free_port, throwaway_server

ORDERS = [f"order-{number}" for number in range(1, 21)]
STUCK = "order-10"  # the service refunds it and never replies


@contextmanager
def started(command: list[str], **variables: str) -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen(command, env=os.environ | variables, stdout=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


async def connect(address: str) -> Client:
    while True:
        try:
            return await Client.connect(address)
        except RuntimeError:
            await asyncio.sleep(0.2)


async def drive(
    client: Client, service: refund_service.Service, workers: list[subprocess.Popen[bytes]]
) -> None:
    submitted = asyncio.gather(
        *(
            client.execute_workflow(RefundOrder.run, order, id=f"{order}-{copy}", task_queue=QUEUE)
            for order in ORDERS
            for copy in "ab"
        )
    )
    while not service.hanging:  # noqa: ASYNC110 - set by the service's own thread
        await asyncio.sleep(0.05)
    victim = next(worker for worker in workers if worker.pid == service.hanging[0])
    victim.kill()
    print(f"Killed worker {victim.pid} after {STUCK} was refunded and before it heard back.\n")
    await submitted


def report(service: refund_service.Service, ledger: Ledger) -> bool:
    for order in ORDERS:
        entry = ledger.get(f"refund:{order}")
        story = f"{entry.state}  {', '.join(each.outcome for each in entry.attempts)}" if entry else "unknown"
        print(f"{order:<9} refunds: {len(service.refunds[order])}  {story}")
    once = sum(len(service.refunds[order]) == 1 and ledger.seen(f"refund:{order}") for order in ORDERS)
    print(f"\n{once} of {len(ORDERS)} orders were refunded exactly once.")
    return once == len(ORDERS)


def main() -> int:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # so that everything is still stopped
    temporal, postgres = programs.find()
    with ExitStack() as stack, asyncio.Runner() as loop:
        journal = stack.enter_context(throwaway_server(postgres)).create_database()
        service = stack.enter_context(refund_service.running(refund_service.FAULTS | {STUCK: "hangs"}))
        port = free_port()
        server = [str(temporal), "server", "start-dev", "--headless", "--ip=127.0.0.1", f"--port={port}"]
        stack.enter_context(started([*server, "--log-level=never"], TEMPORAL_VERSION_CHECK_DISABLED="1"))
        address = f"127.0.0.1:{port}"
        client = loop.run(asyncio.wait_for(connect(address), 60))
        worker = [sys.executable, "-m", "examples.fleet.worker", address, service.url]
        workers = [stack.enter_context(started(worker, CONTEXTGATE_DATABASE_URL=journal)) for _ in range(3)]
        loop.run(asyncio.wait_for(drive(client, service, workers), 120))
        return 0 if report(service, stack.enter_context(Ledger(journal))) else 1


if __name__ == "__main__":
    sys.exit(main())
