"""The names of streams. All but the first are prefixes of an id."""

ADMIN = "admin"
ORDER = "order:"
CUSTOMER = "customer:"
EXCEPTION = "exception:"
PAST = "past:"

# A refund made elsewhere, or a dispute, is recorded in both at once. So either can hold it up.
OF_AN_ORDER = (ORDER, PAST)
