"""Making a key and registering it with the ledger."""

from pathlib import Path

from ledger.domain.streams.administration import Role
from ledger.services import Ledger
from ledger.services.administration import check_name
from ledger.tokens import SigningKey
from refund_ledger.keys import key_path, saving_key

CONSOLE = "console"


def enrol(ledger: Ledger, home: Path, name: str, role: Role) -> Path:
    """If the ledger refuses the name, a key that is already saved under it is left alone."""
    key = SigningKey.generate(check_name(name), ledger.admin.state().ledger_id)
    with saving_key(home, key) as path:
        ledger.admin.register(name, role, key.public_key)
    return path


def enrol_once(ledger: Ledger, home: Path, name: str, role: Role) -> Path:
    admin = ledger.admin.state()
    return key_path(home, admin.ledger_id, name) if name in admin.signers else enrol(ledger, home, name, role)


def sign_in_link(web_url: str, key: SigningKey) -> str:
    return f"{web_url.rstrip('/')}/console/sign-in?token={key.sign_in_token()}"
