# Refunds do not depend on this Job. If your credentials may not add attributes, leave it out.
apiVersion: batch/v1
kind: Job
metadata:
  name: search-attributes
spec:
  backoffLimit: 6
  ttlSecondsAfterFinished: 600
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: ledger
          args: [workflows, register]
          envFrom:
            - configMapRef: {name: settings}
      volumes:
        - name: secrets
          projected:
            defaultMode: 0440
            sources:
              - secret: {name: service}
