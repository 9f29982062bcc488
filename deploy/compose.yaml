# Everything on one machine. docs/guides/operator/deploying.md has the steps.
name: refund-ledger

x-settings: &settings
  REFUND_LEDGER_DATABASE_URL: postgresql://refund_ledger_service:${SERVICE_PASSWORD:?}@postgres/refund_ledger
  REFUND_LEDGER_TEMPORAL_ADDRESS: temporal:7233
  REFUND_LEDGER_PAYLOAD_KEYS: ${PAYLOAD_KEYS:-}
  REFUND_LEDGER_WEB_URL: ${WEB_URL:-}
  # These tell a process with no key what the payment worker can pay.
  REFUND_LEDGER_STRIPE_ENABLED: ${STRIPE_API_KEY:+true}
  REFUND_LEDGER_PAYPAL_ENABLED: ${PAYPAL_CLIENT_ID:+true}
  REFUND_LEDGER_PAYOUT_METHODS: ${PAYOUT_METHODS:-${PAYOUT_URL:+webhook}}
  # These keys can only read. The payment worker has others in their place.
  REFUND_LEDGER_SHOPIFY_SHOP: ${SHOPIFY_SHOP:-}
  REFUND_LEDGER_SHOPIFY_CLIENT_ID: ${SHOPIFY_READ_CLIENT_ID:-}
  REFUND_LEDGER_SHOPIFY_CLIENT_SECRET: ${SHOPIFY_READ_CLIENT_SECRET:-}
  REFUND_LEDGER_WOOCOMMERCE_URL: ${WOOCOMMERCE_URL:-}
  REFUND_LEDGER_WOOCOMMERCE_GATEWAYS: ${WOOCOMMERCE_GATEWAYS:-}
  REFUND_LEDGER_WOOCOMMERCE_KEY: ${WOOCOMMERCE_READ_KEY:-}
  REFUND_LEDGER_WOOCOMMERCE_SECRET: ${WOOCOMMERCE_READ_SECRET:-}
  REFUND_LEDGER_ORDER_SOURCE: ${ORDER_SOURCE:-}
  REFUND_LEDGER_ORDER_SOURCE_SECRET: ${ORDER_SOURCE_SECRET:-}
  REFUND_LEDGER_ORDER_SOURCE_FORMAT: ${ORDER_SOURCE_FORMAT:-}

x-monitored: &monitored
  REFUND_LEDGER_MONITOR_ADDRESS: 0.0.0.0:9464
  REFUND_LEDGER_LOG_FORMAT: json

x-command: &command
  image: refund-ledger:0.1.0
  # The image is the one built here, never a registry's of the same name.
  pull_policy: never
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  init: true
  depends_on:
    migrate: {condition: service_completed_successfully}
    temporal-namespace: {condition: service_completed_successfully}

x-server: &server
  <<: *command
  restart: unless-stopped
  stop_grace_period: 60s
  healthcheck:
    test: [CMD, python, -c, "from urllib.request import urlopen; urlopen('http://127.0.0.1:9464/readyz')"]
    interval: 10s
    timeout: 10s
    start_period: 60s

x-temporal-tool: &temporal-tool
  image: temporalio/admin-tools:1.31.0
  volumes: ["./temporal:/setup:ro"]

services:
  postgres:
    image: postgres:18
    restart: unless-stopped
    command: [postgres, -c, max_connections=200]
    shm_size: 256mb
    environment:
      POSTGRES_DB: refund_ledger
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
      OWNER_PASSWORD: ${OWNER_PASSWORD:?}
      SERVICE_PASSWORD: ${SERVICE_PASSWORD:?}
      FINANCE_PASSWORD: ${FINANCE_PASSWORD:?}
      TEMPORAL_PASSWORD: ${TEMPORAL_PASSWORD:?}
    volumes:
      - postgres:/var/lib/postgresql
      - ./postgres:/docker-entrypoint-initdb.d:ro
    healthcheck:
      # Over TCP, because the server that runs the first-time scripts listens on its socket only.
      test: [CMD, pg_isready, --host=127.0.0.1]
      interval: 5s
      start_period: 60s

  temporal-schema:
    <<: *temporal-tool
    entrypoint: [sh, /setup/schema.sh]
    environment:
      SQL_PASSWORD: ${TEMPORAL_PASSWORD:?}
    depends_on:
      postgres: {condition: service_healthy}

  temporal:
    image: temporalio/server:1.31.0
    restart: unless-stopped
    environment:
      DB: postgres12
      POSTGRES_SEEDS: postgres
      DB_PORT: "5432"
      POSTGRES_USER: temporal
      POSTGRES_PWD: ${TEMPORAL_PASSWORD:?}
      # Fixed at the first start. The default, 4, allows four writes at once. With 128, PostgreSQL is the limit.
      # An older installation keeps its 4: see docs/guides/operator/deploying.md.
      NUM_HISTORY_SHARDS: ${TEMPORAL_HISTORY_SHARDS:-128}
      BIND_ON_IP: 0.0.0.0
      DYNAMIC_CONFIG_FILE_PATH: /setup/dynamic.yaml
    volumes: ["./temporal:/setup:ro"]
    depends_on:
      temporal-schema: {condition: service_completed_successfully}

  temporal-namespace:
    <<: *temporal-tool
    entrypoint: [sh, /setup/namespace.sh]
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    depends_on: [temporal]

  migrate:
    <<: *command
    build: {context: .., dockerfile: deploy/Dockerfile}
    command: [migrate]
    environment:
      REFUND_LEDGER_DATABASE_URL: postgresql://refund_ledger_owner:${OWNER_PASSWORD:?}@postgres/refund_ledger
    depends_on:
      postgres: {condition: service_healthy}

  decisions:
    <<: *server
    command: [worker, --only, decisions]
    environment:
      <<: [*settings, *monitored]
      REFUND_LEDGER_NOTIFY_URL: ${NOTIFY_URL:-}
      REFUND_LEDGER_NOTIFY_SECRET: ${NOTIFY_SECRET:-}
      REFUND_LEDGER_NOTIFY_PERSONAL_DATA: ${NOTIFY_PERSONAL_DATA:-}

  payments:
    <<: *server
    command: [worker, --only, payments]
    environment:
      <<: [*settings, *monitored]
      REFUND_LEDGER_STRIPE_API_KEY: ${STRIPE_API_KEY:-}
      REFUND_LEDGER_PAYPAL_CLIENT_ID: ${PAYPAL_CLIENT_ID:-}
      REFUND_LEDGER_PAYPAL_CLIENT_SECRET: ${PAYPAL_CLIENT_SECRET:-}
      REFUND_LEDGER_SHOPIFY_CLIENT_ID: ${SHOPIFY_CLIENT_ID:-}
      REFUND_LEDGER_SHOPIFY_CLIENT_SECRET: ${SHOPIFY_CLIENT_SECRET:-}
      REFUND_LEDGER_SHOPIFY_RESTOCK: ${SHOPIFY_RESTOCK:-}
      REFUND_LEDGER_WOOCOMMERCE_KEY: ${WOOCOMMERCE_KEY:-}
      REFUND_LEDGER_WOOCOMMERCE_SECRET: ${WOOCOMMERCE_SECRET:-}
      REFUND_LEDGER_PAYOUT_STATEMENTS: ${PAYOUT_STATEMENTS:-}
      REFUND_LEDGER_PAYOUT_URL: ${PAYOUT_URL:-}
      REFUND_LEDGER_PAYOUT_SECRET: ${PAYOUT_SECRET:-}

  web:
    <<: *server
    command: [serve, --host, 0.0.0.0, --port, "8000"]
    ports: ["127.0.0.1:8000:8000"]
    volumes: ["console-key:/home/ledger/.refund-ledger"]
    environment:
      <<: [*settings, *monitored]
      REFUND_LEDGER_STRIPE_WEBHOOK_SECRET: ${STRIPE_WEBHOOK_SECRET:-}
      REFUND_LEDGER_SHOPIFY_WEBHOOK_SECRET: ${SHOPIFY_WEBHOOK_SECRET:-}
      REFUND_LEDGER_WOOCOMMERCE_WEBHOOK_SECRET: ${WOOCOMMERCE_WEBHOOK_SECRET:-}
      REFUND_LEDGER_OIDC_ISSUER: ${OIDC_ISSUER:-}
      REFUND_LEDGER_OIDC_CLIENT_ID: ${OIDC_CLIENT_ID:-}
      REFUND_LEDGER_OIDC_CLIENT_SECRET: ${OIDC_CLIENT_SECRET:-}
      REFUND_LEDGER_SLACK_BOT_TOKEN: ${SLACK_BOT_TOKEN:-}
      REFUND_LEDGER_SLACK_SIGNING_SECRET: ${SLACK_SIGNING_SECRET:-}
      REFUND_LEDGER_SLACK_WORKSPACE: ${SLACK_WORKSPACE:-}
      REFUND_LEDGER_SLACK_CHANNEL: ${SLACK_CHANNEL:-}

  # For `docker compose run --rm cli COMMAND`. People's keys stay apart from the web app's.
  cli:
    <<: *command
    profiles: [by-hand]
    volumes: ["keys:/home/ledger/.refund-ledger"]
    environment: *settings

  finance:
    <<: *command
    profiles: [by-hand]
    environment:
      REFUND_LEDGER_DATABASE_URL: postgresql://refund_ledger_finance:${FINANCE_PASSWORD:?}@postgres/refund_ledger

volumes:
  postgres:
  console-key:
  keys:
