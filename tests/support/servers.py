"""Databases and namespaces of a test's own, on servers that the whole run shares."""

import asyncio
import uuid
from contextlib import contextmanager

import docker
import psycopg
from google.protobuf.duration_pb2 import Duration
from temporalio.api.workflowservice.v1 import RegisterNamespaceRequest
from temporalio.client import Client

from activities import search_attributes
from refund_ledger.runtime.temporal import connect_temporal
from refund_ledger.sandbox.servers import Postgres
from tests.support.waiting import until


@contextmanager
def postgres_server(folder):
    """Yields a superuser's URL: testcontainers where a Docker engine answers, else the embedded server."""
    if _docker_answers():
        from testcontainers.postgres import PostgresContainer

        with PostgresContainer("postgres:18", driver=None) as container:
            yield container.get_connection_url()
        return
    server = Postgres(folder, port=0, durable=False)
    try:
        server.start()
        yield server.url
    finally:
        server.destroy()


def _docker_answers():
    try:
        return docker.from_env(timeout=3).ping()
    except (docker.errors.DockerException, OSError):
        return False


@contextmanager
def new_database(server_url, copy_of=None):
    """`copy_of` is the URL of a database on that server, to which nobody is connected."""
    name = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(server_url, autocommit=True) as server:
        options = f"TEMPLATE {copy_of.rpartition('/')[2]}" if copy_of else ""
        if copy_of and server.info.server_version >= 150_000:
            options += " STRATEGY file_copy"
        server.execute(f"CREATE DATABASE {name} {options}")
        try:
            yield f"{server_url.rpartition('/')[0]}/{name}"
        finally:
            server.execute(f"DROP DATABASE {name} WITH (FORCE)")


def new_namespace(address):
    name = f"test-{uuid.uuid4().hex}"

    async def register():
        request = RegisterNamespaceRequest(
            namespace=name, workflow_execution_retention_period=Duration(seconds=86_400)
        )
        await (await Client.connect(address)).workflow_service.register_namespace(request)

    asyncio.run(register())
    return name


def add_search_attributes(settings):
    """Returns once they can be used."""
    client = asyncio.run(connect_temporal(settings))
    asyncio.run(search_attributes.register(client))

    def are_usable():
        asyncio.run((attributes := search_attributes.SearchAttributes()).check(client))
        return attributes.are_usable

    until(are_usable)
