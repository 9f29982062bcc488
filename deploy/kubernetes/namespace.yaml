apiVersion: v1
kind: Namespace
metadata:
  name: refund-ledger
  labels:
    pod-security.kubernetes.io/enforce: restricted
