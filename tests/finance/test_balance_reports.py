import csv
import io
from datetime import UTC, datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest

from ledger.domain.common.errors import BadInput
from ledger.finance.statement import Line, Statement
from refund_ledger.providers.stripe import balance_reports as reader
from refund_ledger.providers.stripe.balance_reports import read_statement
from refund_ledger.providers.stripe.simulator import Simulator, reports

HEADER = "balance_transaction_id,created_utc,currency,gross,reporting_category\n"
CLEAN = HEADER + (
    "txn_1,2026-03-01 09:00:00,eur,2000.00,charge\n"
    "txn_2,2026-03-02 10:30:00,eur,-1234.50,refund\n"
    "txn_3,2026-03-03 11:00:00,eur,-5.00,partial_capture_reversal\n"
    "txn_4,2026-03-14 15:00:00,eur,1234.50,refund_failure\n"
)


def march(day, hour, minute=0):
    return datetime(2026, 3, day, hour, minute, tzinfo=UTC)


def refund(gross="-1.00", created="2026-03-02 10:30", currency="eur"):
    return f'txn_1,{created},{currency},"{gross}",refund\n'


@pytest.fixture
def read(tmp_path):
    def read(text, zone=None):
        (tmp_path / "report.csv").write_text(text, encoding="utf-8")
        return read_statement(tmp_path / "report.csv", zone)

    return read


def test_refunds_and_failures_become_lines_and_the_rest_is_counted(read):
    assert read(CLEAN) == Statement(
        [
            Line("report.csv line 3", "refund", march(2, 10, 30), Decimal("1234.50"), "EUR", "txn_2"),
            Line("report.csv line 5", "failure", march(14, 15), Decimal("1234.50"), "EUR", "txn_4"),
        ],
        (march(1, 9), march(14, 15)),
        2,
    )


def test_the_balance_history_gives_the_customers_amount_and_the_ids(read):
    header = (
        "id,Type,Source,Amount,Currency,Created (UTC),Description,"
        "Customer Facing Amount,Customer Facing Currency,ledger_leg_id (metadata)\n"
    )
    row = 'txn_1,payment_refund,pyr_1,"-6,10",eur,2026-03-02 10:30,"two\nlines",-980,jpy,leg-1\n'
    first, repeat = read(header + row + row, ZoneInfo("Asia/Tokyo")).lines
    assert first[1:] == ("refund", march(2, 10, 30), 980, "JPY", "txn_1", "pyr_1", None, "leg-1", None)
    assert repeat == first._replace(where="report.csv line 4")


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", ";").replace(".", ",").replace("1234", "1.234"),
        CLEAN.replace(",", "\t").replace("1234", "1,234"),
        CLEAN.replace("-1234.50", "(1 234.50)"),
        CLEAN.replace("-1234.50", "-€1234.50").replace(",1234.50", ",EUR 1234.50"),
        CLEAN.replace(",", ";").replace("1234.50", "1.234,50 €"),
        CLEAN.replace("2026-03-02", "2 Mar 2026").replace("2026-03-14", "14-MAR-26"),
        CLEAN.replace("2026-03-02 10:30:00", '"March 2, 2026 10:30 AM"'),
        "\ufeffsep=;\nBalance report;;\n\n" + CLEAN.replace(",", ";").replace("\n", "\r\n;;;;\r\n"),
        CLEAN + "Total,,,1995.00,\n",
        CLEAN.upper().replace("TXN", "txn"),
        "\n".join(",".join(reversed(row.split(","))) for row in CLEAN.splitlines()),
        CLEAN.replace("txn_3", HEADER + "txn_3"),
        CLEAN.replace("2026-03-02", "02.03.2026").replace("2026-03-14", "14.03.2026"),
        CLEAN.replace("2026-03-02", "3/2/26").replace("2026-03-14 15:00:00", "3/14/26 3:00 PM"),
        CLEAN.replace("2026-03-14 15:00:00", "2026-03-14T16:00:00+01:00"),
    ],
)
def test_a_file_saved_another_way_gives_the_same(read, text):
    clean, other = read(CLEAN), read(text)
    assert [line[1:] for line in other.lines] == [line[1:] for line in clean.lines]
    assert other[1:] == clean[1:]


@pytest.mark.parametrize(
    ("gross", "currency", "later", "amount"),
    [
        ("-1,230", "jpy", "-0.50", "1230"),
        ("-1,230", "kwd", "-0,500", "1.23"),
        ("-1.230", "eur", "-2,5", "1230"),
    ],
)
def test_a_later_row_settles_an_ambiguous_amount(read, gross, currency, later, amount):
    assert read(HEADER + refund(gross, currency=currency) + refund(later)).lines[0].amount == Decimal(amount)


def test_a_local_time_that_comes_twice_takes_the_first_reading(read):
    text = HEADER.replace("_utc", "") + refund(created="2026-10-25 02:30")
    assert read(text, ZoneInfo("Europe/Zurich")).lines[0].at == datetime(2026, 10, 25, 0, 30, tzinfo=UTC)


def test_a_quiet_period_has_no_span(read):
    assert read(HEADER) == Statement([], None, 0)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n", "line 1: the file is empty"),
        ("name,age\n", "line 1: no header"),
        ("id,Amount,Amount Refunded,Currency\n", "line 1: .*payments export.*Itemized balance change"),
        (HEADER.replace("gross", "net"), "line 1: no column is named gross"),
        ("gross," + HEADER, "line 1: there are two gross columns"),
        (CLEAN.replace("_utc", ""), "line 2: created: .*--time-zone.*created_utc"),
        (HEADER + refund("-1,234"), "line 2: gross: '-1,234' is ambiguous"),
        (HEADER + refund("-1.234") + refund("-1,50") + refund("-1.50"), "line 2: gross: .* ambiguous"),
        (HEADER + refund("-1.234") + refund("-1.50"), "line 2: gross: .* more decimals than EUR"),
        (HEADER + refund("-$5.50"), "line 2: gross: .* is not in EUR"),
        (HEADER + refund("-5€50"), "line 2: gross: .* is not an amount"),
        (HEADER + refund(created="2 Mai 2026 10:00"), "line 2: created_utc: .* not a date"),
        (HEADER + refund("NaN"), "line 2: gross: 'NaN' is not an amount"),
        (HEADER + refund(""), "line 2: gross: is empty"),
        (HEADER + "txn_1,,eur,-1.00,\n", "line 2: reporting_category: is empty"),
        (HEADER + refund("1.00"), "line 2: gross: .* wrong sign"),
        (HEADER + refund(currency="€"), "line 2: currency: '€' is not a currency"),
        (HEADER + refund(created="01/02/2026 10:00"), "line 2: created_utc: .* ambiguous"),
        (HEADER + refund(created="2026-02-30 10:00"), "line 2: created_utc: .* not a date"),
        (
            HEADER + refund(created="13/02/2026 10:00") + refund(created="02/13/2026 10:00"),
            "line 3: created_utc: .* another order",
        ),
        (HEADER + "txn_1,2026-03-02 10:30,eur\n", "line 2: gross: the row ends"),
        (HEADER + "txn_1,2026-03-02 10:30,eur,-1,50,refund\n", "line 2: the row goes on"),
        (HEADER + 'txn_1,"2026-03\n', "line 2: the row is cut short"),
        pytest.param(HEADER + '"\n",' * 30_000, "line 2: the row is over 100,000", id="endless row"),
    ],
)
def test_what_cannot_be_read_for_certain_is_refused(read, text, message):
    with pytest.raises(BadInput, match=f"^report.csv {message}"):
        read(text)


def test_too_many_refunds_are_refused(read, monkeypatch):
    monkeypatch.setattr(reader, "MAX_LINES", 1)
    with pytest.raises(BadInput, match="line 5: over 1 refunds"):
        read(CLEAN)


def test_the_simulators_report_reads_back(read):
    now = march(1, 9)
    simulator = Simulator(clock=lambda: now.timestamp())
    simulator.add_payment("pi_1", 5000, "gbp")
    simulator.add_payment("pi_2", 5000, "gbp", account="acct_1")
    first = simulator.refund_in_dashboard("pi_1", 1250, {"ledger_leg_id": "leg-1"})
    simulator.refund_in_dashboard("pi_2", 700)
    now = march(2, 9)
    failed = simulator.move_refund(first["id"], "failed")
    now = march(3, 9)
    second = simulator.refund_in_dashboard("pi_1", 1)

    assert [line[1:7] for line in read(simulator.balance_report(), ZoneInfo("UTC")).lines] == [
        ("refund", march(1, 9), Decimal("12.50"), "GBP", first["balance_transaction"], None),
        ("failure", march(2, 9), Decimal("12.50"), "GBP", failed["failure_balance_transaction"], None),
        ("refund", march(3, 9), Decimal("0.01"), "GBP", second["balance_transaction"], None),
    ]
    settled = simulator.balance_report(None, reports.DEFAULT + reports.OPTIONAL, ("usd", Decimal("1.25")))
    row = next(csv.DictReader(io.StringIO(settled)))
    assert (row["gross"], row["net"], row["currency"]) == ("-15.63", "-15.63", "usd")
    line = read(settled).lines[0]
    assert (line.amount, line.currency) == (Decimal("12.50"), "GBP")
    assert (line.reference, line.payment, line.leg_id) == (first["id"], "pi_1", "leg-1")
    assert [line.amount for line in read(simulator.balance_report("acct_1"), ZoneInfo("UTC")).lines] == [7]


@pytest.mark.parametrize(
    ("currency", "gross"),
    [("jpy", "-1200"), ("mga", "-1200.00"), ("isk", "-12"), ("ugx", "-12"), ("kwd", "-1.200")],
)
def test_the_simulator_reports_major_units(read, currency, gross):
    simulator = Simulator()
    simulator.add_payment("pi_1", 5000, currency)
    simulator.refund_in_dashboard("pi_1", 1200)
    assert simulator.balance_report(columns=["gross"]) == f'"gross"\n"{gross}"\n'
    assert read(simulator.balance_report(), ZoneInfo("UTC")).lines[0].amount == -Decimal(gross)


def test_the_simulator_refuses_an_unknown_column():
    with pytest.raises(ValueError, match="no column refund_id"):
        Simulator().balance_report(columns=["refund_id"])
