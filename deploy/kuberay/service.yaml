# The champions, at arcsweep-serve-serve-svc:8000. Replicas follow the load, and pods follow the replicas.
apiVersion: ray.io/v1
kind: RayService
metadata: {name: arcsweep-serve}
spec:
  serveConfigV2: |
    applications:
      - name: arcsweep
        import_path: platform.serve.application:build
        args: {corpus: gum-ewt, min_replicas: 2, max_replicas: 16}
  rayClusterConfig:
    rayVersion: 2.61.0
    authOptions: {mode: token}
    enableInTreeAutoscaling: true
    autoscalerOptions: {version: v2, idleTimeoutSeconds: 120}
    headGroupSpec:
      rayStartParams: {num-cpus: "0"}
      template:
        metadata: &metadata {labels: {app.kubernetes.io/part-of: arcsweep}}
        spec:
          containers:
            - name: head
              image: arcsweep:cpu
              env: &env
                - {name: MLFLOW_TRACKING_URI, value: "http://arcsweep-mlflow:5000"}
                # No pod starts without it.
                - {name: ARCSWEEP_TOKEN, valueFrom: {secretKeyRef: {name: arcsweep-settings, key: ARCSWEEP_TOKEN}}}
              envFrom: &secrets [{secretRef: {name: arcsweep-settings}}]
              resources: {limits: {cpu: "2", memory: 8Gi}}
    workerGroupSpecs:
      - groupName: cpu
        replicas: 1
        minReplicas: 1
        maxReplicas: 8
        template:
          metadata: *metadata
          spec:
            containers:
              - name: worker
                image: arcsweep:cpu
                env: *env
                envFrom: *secrets
                resources: {limits: {cpu: "2", memory: 4Gi}}
