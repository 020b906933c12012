# MLflow, on the database and the bucket that `arcsweep-settings` names. It has no login, so only our pods reach it.
apiVersion: apps/v1
kind: Deployment
metadata: {name: arcsweep-mlflow}
spec:
  selector: {matchLabels: {app.kubernetes.io/name: arcsweep-mlflow}}
  template:
    metadata: {labels: {app.kubernetes.io/name: arcsweep-mlflow}}
    spec:
      containers:
        - name: mlflow
          image: arcsweep:cpu
          command: [mlflow, server, --host, 0.0.0.0, --workers, "2", --allowed-hosts, "arcsweep-mlflow:5000,localhost:5000"]
          envFrom: [{secretRef: {name: arcsweep-settings}}]
          readinessProbe: {httpGet: {path: /health, port: 5000}}
          resources: {limits: {cpu: "2", memory: 2Gi}}
---
apiVersion: v1
kind: Service
metadata: {name: arcsweep-mlflow}
spec:
  selector: {app.kubernetes.io/name: arcsweep-mlflow}
  ports: [{port: 5000}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: arcsweep-mlflow}
spec:
  podSelector: {matchLabels: {app.kubernetes.io/name: arcsweep-mlflow}}
  ingress: [{from: [{podSelector: {matchLabels: {app.kubernetes.io/part-of: arcsweep}}}]}]
