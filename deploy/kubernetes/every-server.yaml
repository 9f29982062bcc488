apiVersion: apps/v1
kind: Deployment
metadata:
  name: every-server
spec:
  template:
    metadata:
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9464"}
    spec:
      # A worker gives its payments 30 seconds, and a provider call that is then under way may take 20 more.
      terminationGracePeriodSeconds: 60
      containers:
        - name: ledger
          envFrom:
            - configMapRef: {name: settings}
          ports:
            - {name: monitor, containerPort: 9464}
          startupProbe:
            httpGet: {path: /healthz, port: monitor}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: monitor}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: monitor}
            timeoutSeconds: 10
