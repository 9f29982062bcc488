apiVersion: apps/v1
kind: Deployment
metadata:
  name: every-pod
spec:
  template:
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: ledger
          image: refund-ledger
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          resources:
            requests: {cpu: 250m, memory: 384Mi}
            limits: {memory: 1Gi}
          env:
            - {name: REFUND_LEDGER_SECRETS_DIR, value: /etc/refund-ledger/secrets}
          volumeMounts:
            - {name: secrets, mountPath: /etc/refund-ledger/secrets, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {}}
