-- Creates the three roles, and closes this database to all others. Run it with psql, as an administrator.
-- Each role takes its password from the environment. One that is given none keeps what it has.
\set ON_ERROR_STOP on
\set owner_password `printenv OWNER_PASSWORD`
\set service_password `printenv SERVICE_PASSWORD`
\set finance_password `printenv FINANCE_PASSWORD`

SELECT CASE WHEN to_regrole(name) IS NULL THEN format('CREATE ROLE %I', name) END,
       CASE WHEN password <> '' THEN format('ALTER ROLE %I LOGIN PASSWORD %L', name, password) END
FROM (VALUES ('refund_ledger_owner', :'owner_password'),
             ('refund_ledger_service', :'service_password'),
             ('refund_ledger_finance', :'finance_password')) AS roles (name, password)
\gexec

REVOKE ALL ON DATABASE :"DBNAME" FROM PUBLIC;
REVOKE CREATE ON SCHEMA public FROM PUBLIC;
GRANT CONNECT, CREATE ON DATABASE :"DBNAME" TO refund_ledger_owner;
GRANT CONNECT ON DATABASE :"DBNAME" TO refund_ledger_service, refund_ledger_finance;
