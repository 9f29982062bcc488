"""PostgreSQL, Temporal, two workers, the web app and the payout receiver, to be killed and frozen."""

import os
import random
import signal
import subprocess
import sys
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import UTC, datetime

import psutil

from examples import payout_receiver
from ledger.services.administration import set_up
from refund_ledger.providers.stripe.simulator import Simulator, Webhooks, serve
from refund_ledger.runtime import loopback
from refund_ledger.sandbox.servers import Postgres, Temporal, free_port
from refund_ledger.settings import Settings
from tests.support import payouts
from tests.support.services import SERVICES
from tests.support.stack import COMMAND
from tests.support.stalling import relay_to


class Service:
    def __init__(self, command, environment, log):
        self._launch = lambda: subprocess.Popen(command, env=environment, stdout=log, stderr=log)

    def start(self):
        self.process = self._launch()

    def kill(self):
        self.process.kill()
        self.process.wait()


class Rig:
    def __init__(self, folder, cleanup, service):
        self.postgres, self.temporal = Postgres(folder, port=0), Temporal(folder, port=0)
        for server in (self.postgres, self.temporal):
            cleanup.callback(server.destroy)
            server.start()
        set_up(self.postgres.url)
        self.stripe, port = Simulator(), free_port()
        self.webhooks = cleanup.enter_context(
            closing(Webhooks(f"http://127.0.0.1:{port}/webhooks/stripe", "whsec_1"))
        )
        self.stripe.on_event = self.webhooks
        self.books = cleanup.enter_context(closing(payouts.Books(folder / "shop.db")))
        self.relay, receiver_port = payouts.Relay(), free_port()
        proxy_port = cleanup.enter_context(payouts.serving(payouts.proxy(self.relay, receiver_port)))
        behind = {
            "Stripe": cleanup.enter_context(serve(self.stripe)),
            "the endpoint": f"http://127.0.0.1:{proxy_port}",
        }
        if service:
            behind[service.name] = cleanup.enter_context(loopback.serve(service.handle))
        fronts = {name: cleanup.enter_context(relay_to(url)) for name, url in behind.items()}
        self.providers = {service.name: fronts[service.name]} if service else fronts
        variables = {
            "home": folder,
            "database_url": self.postgres.url,
            "temporal_address": self.temporal.address,
            "stripe_api_key": "sk_test_1",
            "stripe_api_base": fronts["Stripe"].url,
            "stripe_webhook_secret": "whsec_1",
            "payout_url": fronts["the endpoint"].url,
            "payout_secret": payouts.SECRET,
            "payout_methods": ",".join(payouts.METHODS),
            "retry_seconds": 0.5,
            "provider_timeout_seconds": 3,
            "sweep_seconds": 10,
            # Each sync reads again what changed in the last two minutes, so less would be mostly repeats.
            "sync_seconds": 180,
            "sync_reads_per_second": 50,
        }
        self.service = service
        if service:
            variables = {name: value for name, value in variables.items() if not name.startswith("payout_")}
            variables |= service.settings(fronts[service.name].url)
        self.settings = Settings(**variables)
        self._environment = {name: value for name, value in os.environ.items() if "REFUND_LEDGER" not in name}
        self._environment |= {
            f"REFUND_LEDGER_{name.upper()}": str(value) for name, value in variables.items()
        }
        log = cleanup.enter_context((folder / "services.log").open("w"))
        commands = {
            "worker 1": [*COMMAND, "worker"],
            "worker 2": [*COMMAND, "worker"],
            "web": [*COMMAND, "serve", "--port", str(port)],
            "receiver": [sys.executable, payout_receiver.__file__, folder / "shop.db", str(receiver_port)],
        }
        if service:
            del commands["receiver"]
        self._services = {
            name: Service(command, self._environment, log) for name, command in commands.items()
        }
        for process in self._services.values():
            process.start()
            cleanup.callback(process.kill)
        self.victims = {"PostgreSQL": self.postgres, "Temporal": self.temporal} | self._services

    def kill_and_restart(self, name):
        self.victims[name].kill()
        self.victims[name].start()
        self.restart_the_fallen()

    @contextmanager
    def frozen(self, name):
        """With its children, since each of PostgreSQL's connections is a process."""
        victim = self.victims[name]
        parent = psutil.Process((victim.process if name in self._services else victim._process._popen).pid)
        with ExitStack() as thaw:
            _freeze(parent, thaw)  # First, so that it cannot start a child that is missed.
            for child in parent.children(recursive=True):
                _freeze(child, thaw)
            yield

    def restart_the_fallen(self):
        """A service that starts while a server is down exits, and its supervisor would start it again."""
        for name, service in self._services.items():
            if service.process.poll() is not None:
                print(f"{name} exited by itself with {service.process.returncode}.", flush=True)
                service.start()

    def run(self, *arguments):
        subprocess.run([*COMMAND, *arguments], env=self._environment, check=True)


def _freeze(process, thaw):
    def send(number):
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)

    thaw.callback(send, signal.SIGCONT)
    send(signal.SIGSTOP)


@contextmanager
def rig_in(folder, service=None, seed=0):
    connected = service and SERVICES[service](random.Random(seed), lambda: datetime.now(UTC))
    with ExitStack() as cleanup:
        yield Rig(folder, cleanup, connected)
