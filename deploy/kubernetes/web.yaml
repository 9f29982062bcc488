apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/component: web}
  template:
    metadata:
      labels: {app.kubernetes.io/component: web}
    spec:
      containers:
        - name: ledger
          args: [serve, --host, 0.0.0.0, --port, "8000"]
          ports:
            - {name: http, containerPort: 8000}
          env:
            - {name: REFUND_LEDGER_CONSOLE_KEY, value: /etc/refund-ledger/secrets/console.json}
          lifecycle:
            # The Service goes on sending requests for a moment after a pod is told to stop.
            preStop:
              exec: {command: [sleep, "5"]}
      volumes:
        - name: secrets
          projected:
            defaultMode: 0440
            sources:
              - secret: {name: service}
              - secret: {name: web}
              - secret: {name: console}
---
apiVersion: v1
kind: Service
metadata:
  name: web
spec:
  selector: {app.kubernetes.io/component: web}
  ports:
    - {name: http, port: 80, targetPort: http}
