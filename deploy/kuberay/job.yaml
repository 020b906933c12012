# One sweep on a cluster of its own. If the head is lost, a new cluster resumes it from the storage.
apiVersion: ray.io/v1
kind: RayJob
metadata: {name: arcsweep-sweep}
spec:
  entrypoint: bash -c 'arcsweep sweep --resume nightly || arcsweep sweep --name nightly --domain all --parallel 16'
  backoffLimit: 3
  shutdownAfterJobFinishes: true
  ttlSecondsAfterFinished: 60
  rayClusterSpec:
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
              env: &env [{name: MLFLOW_TRACKING_URI, value: "http://arcsweep-mlflow:5000"}]
              envFrom: &secrets [{secretRef: {name: arcsweep-settings}}]
              resources: {limits: {cpu: "2", memory: 8Gi}}
    workerGroupSpecs:
      - groupName: gpu
        replicas: 0
        minReplicas: 0
        maxReplicas: 8
        template:
          metadata: *metadata
          spec:
            tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
            containers:
              - name: worker
                image: arcsweep:cuda
                env: *env
                envFrom: *secrets
                resources: {limits: {cpu: "4", memory: 12Gi, nvidia.com/gpu: "1"}}
