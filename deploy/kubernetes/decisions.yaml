apiVersion: apps/v1
kind: Deployment
metadata:
  name: decisions
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/component: decisions}
  template:
    metadata:
      labels: {app.kubernetes.io/component: decisions}
    spec:
      containers:
        - name: ledger
          args: [worker, --only, decisions]
      volumes:
        - name: secrets
          projected:
            defaultMode: 0440
            sources:
              - secret: {name: service}
              - secret: {name: decisions, optional: true}
