-- Temporal's two databases, under a role that cannot reach the ledger's.
\set ON_ERROR_STOP on
\set password `printenv TEMPORAL_PASSWORD`

CREATE ROLE temporal LOGIN PASSWORD :'password';
CREATE DATABASE temporal OWNER temporal;
CREATE DATABASE temporal_visibility OWNER temporal;
REVOKE ALL ON DATABASE temporal, temporal_visibility FROM PUBLIC;
