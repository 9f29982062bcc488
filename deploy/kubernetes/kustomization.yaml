# Bring your own PostgreSQL and Temporal. docs/guides/operator/deploying.md lists the Secrets to create first.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: refund-ledger

resources: [namespace.yaml, migrate.yaml, search-attributes.yaml, decisions.yaml, payments.yaml, web.yaml]

patches:
  - path: every-pod.yaml
    target: {kind: Deployment|Job}
  - path: every-server.yaml
    target: {kind: Deployment}

labels:
  - pairs: {app.kubernetes.io/name: refund-ledger}
    includeSelectors: true

images:
  # Add `newName`, with your own registry.
  - name: refund-ledger
    newTag: 0.1.0

configMapGenerator:
  - name: settings
    literals:
      - REFUND_LEDGER_TEMPORAL_ADDRESS=temporal-frontend.temporal:7233
      - REFUND_LEDGER_TEMPORAL_NAMESPACE=default
      - REFUND_LEDGER_WEB_URL=https://refunds.example.com
      - REFUND_LEDGER_STRIPE_ENABLED=true
      - REFUND_LEDGER_PAYOUT_METHODS=
      - REFUND_LEDGER_MONITOR_ADDRESS=0.0.0.0:9464
      - REFUND_LEDGER_LOG_FORMAT=json
