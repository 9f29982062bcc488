"""Streams as JSON Lines that can be verified with no database. The last line is a digest of their heads."""

import json
from collections.abc import Iterable, Iterator
from itertools import groupby

from ledger.domain.common.errors import naming
from ledger.domain.common.values import Value, parse
from ledger.finance.closing import HeadsDigest
from ledger.finance.derived import derive
from ledger.finance.verify import Progress, Report
from ledger.store.queries.event_log import Entry


class _Event(Value):
    stream: str
    version: int
    name: str
    data: str
    hash: str


def export(streams: Iterable[list[Entry]]) -> Iterator[str]:
    digest = HeadsDigest()
    for entries in streams:
        yield from (json.dumps(entry._asdict()) + "\n" for entry in entries)
        digest.add(entries[-1].stream, entries[-1].version, entries[-1].hash)
    yield json.dumps({"digest": str(digest)}) + "\n"


def verify_export(
    records: Iterable[tuple[str, object]], progress: Progress, kept: str | None = None
) -> Report:
    report, digest, stated = Report(), HeadsDigest(), []

    def entries() -> Iterator[Entry]:
        for where, record in records:
            match record:
                case {"digest": str(found)}:
                    stated.append(found)
                case _:
                    with naming(where):
                        yield Entry(**vars(parse(_Event, record)))

    for stream, group in groupby(entries(), lambda entry: entry.stream):
        whole = list(group)
        report.add(stream, *derive(whole).problems)
        report.streams += 1
        report.events += len(whole)
        digest.add(stream, whole[-1].version, whole[-1].hash)
        progress(len(whole))
    if stated != [str(digest)]:
        report.add(
            "export", "does not match its last line: it is cut short, or a stream was changed or removed"
        )
    if kept not in (None, str(digest)):
        report.add("export", "does not have the digest that was given")
    return report
