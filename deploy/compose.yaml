# The whole platform on one machine. Secrets come from deploy/.env, and every published port is on loopback.
name: arcsweep

x-arcsweep: &arcsweep
  image: arcsweep:cpu
  pull_policy: never
  init: true
  restart: unless-stopped
x-s3-keys: &s3-keys
  AWS_ACCESS_KEY_ID: arcsweep
  AWS_SECRET_ACCESS_KEY: ${S3_SECRET:?}
x-s3: &s3
  <<: *s3-keys
  AWS_ENDPOINT_URL: http://s3:8333
  AWS_DEFAULT_REGION: us-east-1
x-node: &node
  <<: *arcsweep
  shm_size: 4gb
  healthcheck: {test: test -S /tmp/ray/session_latest/sockets/raylet, interval: 3s, retries: 40}
  environment:
    <<: *s3
    ARCSWEEP_STORAGE: s3://arcsweep/sweeps
    MLFLOW_TRACKING_URI: http://mlflow:5000
    RAY_ADDRESS: head:6379
    RAY_AUTH_MODE: token
    RAY_AUTH_TOKEN: ${RAY_AUTH_TOKEN:?}

services:
  postgres:
    image: postgres:18
    restart: unless-stopped
    environment: {POSTGRES_USER: mlflow, POSTGRES_PASSWORD: "${POSTGRES_PASSWORD:?}"}
    volumes: [postgres:/var/lib/postgresql]
    healthcheck: {test: pg_isready --host 127.0.0.1 --username mlflow, interval: 3s, retries: 20}

  s3:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    command: server -s3 -ip=127.0.0.1 -s3.ip.bind=0.0.0.0 -volume.max=0 -master.volumeSizeLimitMB=1024
    environment: *s3-keys
    volumes: [s3:/data]

  mlflow:
    <<: *arcsweep
    build: {context: .., dockerfile: deploy/Dockerfile}  # Only here: two builds of one tag can collide.
    command: mlflow server --host 0.0.0.0 --workers 2 --artifacts-destination s3://arcsweep/artifacts
    environment:
      <<: *s3
      MLFLOW_BACKEND_STORE_URI: postgresql+psycopg2://mlflow:${POSTGRES_PASSWORD:?}@postgres/mlflow
      MLFLOW_SERVER_ALLOWED_HOSTS: mlflow:5000,localhost:5000,127.0.0.1:5000
    ports: [127.0.0.1:5000:5000]
    healthcheck: {test: "wget -qO- http://127.0.0.1:5000/health", interval: 3s, retries: 40}
    depends_on:
      postgres: {condition: service_healthy}
      s3: {condition: service_started}

  head:
    <<: *node
    command: ray start --block --head --num-cpus 0 --dashboard-host 0.0.0.0
    ports: [127.0.0.1:8265:8265]
    volumes: [home:/home/arcsweep/.arcsweep]
    depends_on:
      mlflow: {condition: service_healthy}

  worker:
    <<: *node
    command: ray start --block --address head:6379
    depends_on: [head]

  # docker compose --profile gpu up --scale worker=0
  gpu-worker:
    <<: *node
    profiles: [gpu]
    image: arcsweep:cuda
    build: {context: .., dockerfile: deploy/Dockerfile, args: {TORCH: cu130}}
    command: ray start --block --address head:6379
    gpus: all
    depends_on: [head]

  # It has a Ray of its own, so that sweeps take none of its cores. It restarts until there is a champion.
  serve:
    <<: *arcsweep
    command: arcsweep serve --host 0.0.0.0
    shm_size: 1gb
    environment: {MLFLOW_TRACKING_URI: "http://mlflow:5000", ARCSWEEP_TOKEN: "${ARCSWEEP_TOKEN:?}"}
    ports: [127.0.0.1:8000:8000]
    depends_on:
      mlflow: {condition: service_healthy}

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    configs: [{source: prometheus, target: /etc/prometheus/prometheus.yml}]
    volumes: [prometheus:/prometheus]

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?}
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    configs:
      - {source: grafana-source, target: /etc/grafana/provisioning/datasources/prometheus.yaml}
      - {source: grafana-boards, target: /etc/grafana/provisioning/dashboards/arcsweep.yaml}
    volumes: [../dashboards/grafana:/boards:ro]
    ports: [127.0.0.1:3000:3000]

configs:
  prometheus:
    content: |
      scrape_configs:
        - job_name: serve
          scrape_interval: 15s
          authorization: {credentials: "${ARCSWEEP_TOKEN:?}"}
          static_configs: [{targets: ["serve:8000"]}]
  grafana-source:
    content: |
      apiVersion: 1
      datasources: [{name: Prometheus, type: prometheus, url: "http://prometheus:9090", isDefault: true}]
  grafana-boards:
    content: |
      apiVersion: 1
      providers: [{name: Arcsweep, options: {path: /boards}}]

volumes: {home: {}, postgres: {}, prometheus: {}, s3: {}}
