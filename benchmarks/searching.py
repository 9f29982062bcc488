"""Search among 1,000,000 orders. SQL fills the tables that it reads, so there are no events."""

import json
from itertools import product

from benchmarks.measuring import Series, interleaved
from ledger.domain.orders.search_terms import terms_of
from ledger.store.connection import connect

ORDERS = 1_000_000
ROUNDS = 20
SYLLABLES = "an ber chi dal el fen gar hol is jo kow li mar nov os pet ros son ta vic".split()  # noqa: SIM905
FIRST_NAMES = ["John", *("".join(each).title() for each in product(SYLLABLES, repeat=2))]
LAST_NAMES = ["Smith", *("".join(each).title() for each in product(SYLLABLES, repeat=3))]

# One customer in twenty is a John, and one in twenty a Smith. Each has two orders.
_FILL = """
    CREATE TEMP VIEW sold AS
    SELECT n, (1000000 + n)::text AS order_id, 'c' || who AS customer_id, md5(n::text) || md5('') AS digest,
           now() - ({orders} - n) * interval '1 minute' AS placed_at,
           first.name || ' ' || last.name AS name, first.terms || last.terms AS name_terms,
           lower(first.name || '.' || last.name) || who || '@example.com' AS email,
           (10000 + who % 40009)::text AS postcode, '1z' || lpad(n::text, 16, '0') AS tracking
    FROM generate_series(1, {orders}) AS n
    CROSS JOIN LATERAL (SELECT n % ({orders} / 2) AS who) AS customer
    JOIN first_names AS first ON first.number = CASE WHEN who % 20 = 0 THEN 0 ELSE 1 + who % 397 END
    JOIN last_names AS last ON last.number = CASE WHEN who / 20 % 20 = 0 THEN 0 ELSE 1 + who % 7993 END;

    INSERT INTO ledger.personal_data (digest, customer_id, salt, content, terms)
    SELECT digest, customer_id, md5(''),
           json_build_object('customer_name', name, 'email', email, 'postal_code', postcode,
                             'tracking', ARRAY[tracking]),
           name_terms || array_to_tsvector(ARRAY[replace(email, '.', ''), postcode, '#' || tracking])
    FROM sold;
    INSERT INTO ledger.orders (order_id, customer_id, currency, placed_at, total, outside, status, contact)
    SELECT order_id, customer_id, 'USD', placed_at, 10000, 0, 'delivered', digest FROM sold;
    INSERT INTO ledger.payments SELECT order_id, 'pi_' || order_id, 'stripe', '', 10000, 0 FROM sold;
    INSERT INTO ledger.refunds
    SELECT 'rf_' || left(digest, 24), order_id, customer_id, NULL, '', 'damaged', 'auto', '', 'succeeded',
           false, NULL, 3000, 3000, 'USD', placed_at
    FROM sold WHERE n % 10 = 0"""
_INDEXES = """
    SELECT indexrelid::regclass::text, pg_get_indexdef(indexrelid) FROM pg_index WHERE NOT indisprimary
    AND indrelid = ANY('{ledger.personal_data, ledger.orders, ledger.payments, ledger.refunds}'::regclass[])
"""


def among_a_million(rig):
    ledger, settings = rig.ledger()
    with connect(settings.database) as connection:
        _fill(connection)
        query = """SELECT content, tsvector_to_array(terms), refund_id FROM ledger.refunds
                   JOIN ledger.orders USING (order_id) JOIN ledger.personal_data ON digest = contact
                   WHERE order_id = '1777770'"""
        [(content, terms, refund_id)] = connection.execute(query)
    caller = json.loads(content)
    assert set(terms) == terms_of(caller), "The tables are no longer filled as the ledger would fill them."
    searches = {
        "An order number": "#1777770",
        "A payment's reference": "pi_1777770",
        "A short refund id": refund_id[:9],
        "An email address": caller["email"],
        "A postcode": caller["postal_code"],
        "A tracking number": caller["tracking"][0],
        "An ordinary name": caller["customer_name"],
        "A name that one in twenty has": "smith",
        "Two such names": "john smith",
        "Such a name and a postcode": "smith 10400",
        "Three letters": "mar",
    }
    runs = [(Series(name), text) for name, text in searches.items()]
    for series, text in interleaved(ROUNDS, *runs):
        with series.timing():
            assert ledger.search.find(text).count, text
    yield from (series for series, _ in runs)


def _fill(connection):
    for table, names in (("first_names", FIRST_NAMES), ("last_names", LAST_NAMES)):
        connection.execute(f"CREATE TEMP TABLE {table} (number integer, name text, terms tsvector)")
        with connection.cursor().copy(f"COPY {table} FROM STDIN") as copy:
            for number, name in enumerate(names):
                copy.write_row((number, name, " ".join(terms_of({"customer_name": name}))))
        connection.execute(f"ANALYZE {table}")
    # An index is far quicker to build at the end than to keep up.
    indexes = connection.execute(_INDEXES).fetchall()
    connection.execute(f"DROP INDEX {', '.join(name for name, _ in indexes)}")
    connection.execute(_FILL.format(orders=ORDERS))
    connection.execute("SET maintenance_work_mem = '256MB'")
    for _, definition in indexes:
        connection.execute(definition)
    connection.execute("VACUUM ANALYZE")
