"""The database roles, made by the script that a deployment runs."""

import os
import secrets
import subprocess
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ledger.store.connection import connect
from refund_ledger.sandbox.servers.account import Account
from refund_ledger.sandbox.servers.programs import postgres_programs

ROOT = Path(__file__).parents[2]


class Roles(NamedTuple):
    owner: str
    service: str
    finance: str


def create_roles(database):
    passwords = {role: secrets.token_hex(8) for role in Roles._fields}
    variables = {f"{role.upper()}_PASSWORD": password for role, password in passwords.items()}
    script = ROOT / "deploy/postgres/roles.sql"
    shell(f'psql "$URL" --quiet --file "{script}"', database, URL=database, **variables)
    place = database.rpartition("@")[2]
    return Roles(*(f"postgresql://refund_ledger_{role}:{passwords[role]}@{place}" for role in Roles._fields))


def shell(line, database, **variables):
    """Runs a line with the programs of that database's own version of PostgreSQL."""
    with connect(database) as connection:
        path = f"{_programs(connection.info.server_version // 10_000)}{os.pathsep}{os.environ['PATH']}"
    subprocess.run(line, shell=True, check=True, env=os.environ | variables | {"PATH": path})


@cache
def _programs(major):
    return postgres_programs(Account(), major)
