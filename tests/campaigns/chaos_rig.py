"""PostgreSQL, Temporal, two workers and the web app, each a process that can be killed."""

import os
import subprocess
from contextlib import ExitStack, closing, contextmanager

from ledger.services.administration import set_up
from refund_ledger.sandbox.servers import Postgres, Temporal, free_port
from refund_ledger.sandbox.stripe import Simulator, Webhooks, serve
from refund_ledger.settings import Settings
from tests.support.stack import COMMAND


class Service:
    def __init__(self, arguments, environment, log):
        self._launch = lambda: subprocess.Popen(
            [*COMMAND, *arguments], env=environment, stdout=log, stderr=log
        )

    def start(self):
        self.process = self._launch()

    def kill(self):
        self.process.kill()
        self.process.wait()


class Rig:
    def __init__(self, folder, cleanup):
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
        variables = {
            "home": folder,
            "database_url": self.postgres.url,
            "temporal_address": self.temporal.address,
            "stripe_api_key": "sk_test_1",
            "stripe_api_base": cleanup.enter_context(serve(self.stripe)),
            "stripe_webhook_secret": "whsec_1",
            "retry_seconds": 0.5,
            "provider_timeout_seconds": 3,
            "sweep_seconds": 10,
            "sync_seconds": 60,
            "sync_reads_per_second": 50,
        }
        self.settings = Settings(**variables)
        self._environment = {name: value for name, value in os.environ.items() if "REFUND_LEDGER" not in name}
        self._environment |= {
            f"REFUND_LEDGER_{name.upper()}": str(value) for name, value in variables.items()
        }
        log = cleanup.enter_context((folder / "services.log").open("w"))
        commands = {"worker 1": ["worker"], "worker 2": ["worker"], "web": ["serve", "--port", str(port)]}
        self._services = {
            name: Service(arguments, self._environment, log) for name, arguments in commands.items()
        }
        for service in self._services.values():
            service.start()
            cleanup.callback(service.kill)
        self.victims = {"PostgreSQL": self.postgres, "Temporal": self.temporal} | self._services

    def kill_and_restart(self, name):
        self.victims[name].kill()
        self.victims[name].start()
        # A service that starts while a server is down exits, and its supervisor would start it again.
        for service in self._services.values():
            if service.process.poll() is not None:
                service.start()

    def run(self, *arguments):
        subprocess.run([*COMMAND, *arguments], env=self._environment, check=True)


@contextmanager
def rig_in(folder):
    with ExitStack() as cleanup:
        yield Rig(folder, cleanup)
