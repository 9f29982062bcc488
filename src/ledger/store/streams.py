"""The names of streams. All but the first are prefixes of an id."""

ADMIN = "admin"
ORDER = "order:"
CUSTOMER = "customer:"
EXCEPTION = "exception:"
PAST = "past:"
