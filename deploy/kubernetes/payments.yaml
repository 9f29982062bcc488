apiVersion: apps/v1
kind: Deployment
metadata:
  name: payments
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/component: payments}
  template:
    metadata:
      labels: {app.kubernetes.io/component: payments}
    spec:
      containers:
        - name: ledger
          args: [worker, --only, payments]
      volumes:
        - name: secrets
          projected:
            defaultMode: 0440
            sources:
              - secret: {name: service}
              - secret: {name: payments}
