apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
spec:
  backoffLimit: 6
  # A Job cannot be changed, so it must be gone before the next release is applied.
  ttlSecondsAfterFinished: 600
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: ledger
          args: [migrate]
      volumes:
        - name: secrets
          projected:
            defaultMode: 0440
            sources:
              - secret: {name: owner}
