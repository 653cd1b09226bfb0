# The whole service on one host. Secrets come from infra/.env: see docs/how-to/deploy.md.
name: cwsflow

x-cwsflow: &cwsflow
  image: cwsflow:${VARIANT:-cpu}
  pull_policy: never
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-storage-keys: &storage-keys
  AWS_ACCESS_KEY_ID: cwsflow
  AWS_SECRET_ACCESS_KEY: ${STORAGE_SECRET:?set it in infra/.env}

x-storage-client: &storage-client
  <<: *storage-keys
  AWS_ENDPOINT_URL: http://storage:8333
  AWS_DEFAULT_REGION: us-east-1
  AWS_EC2_METADATA_DISABLED: "true"

x-mlflow-login: &mlflow-login
  MLFLOW_TRACKING_USERNAME: admin
  MLFLOW_TRACKING_PASSWORD: ${PREFECT_PASSWORD:?set it in infra/.env}

x-ray-environment: &ray-environment
  <<: *storage-client
  RAY_AUTH_MODE: token
  RAY_AUTH_TOKEN: ${RAY_AUTH_TOKEN:?set it in infra/.env}

x-ray-node: &ray-node
  <<: *cwsflow
  environment: *ray-environment
  shm_size: 2gb  # holds Ray's object store
  networks: [cluster]

x-health: &health
  interval: 10s
  timeout: 5s
  start_period: 3m

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: prefect
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in infra/.env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    networks: [database]
    healthcheck:
      <<: *health
      # Use TCP, because the temporary server that creates the database listens on the Unix socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=prefect]

  prefect:
    <<: *cwsflow
    command: [prefect, server, start, --host, 0.0.0.0, --port, "4200"]
    environment:
      PREFECT_SERVER_API_AUTH_STRING: admin:${PREFECT_PASSWORD:?set it in infra/.env}
      PREFECT_SERVER_CORS_ALLOWED_ORIGINS: http://127.0.0.1:4200,http://localhost:4200
      PREFECT_SERVER_DATABASE_DRIVER: postgresql+asyncpg
      PREFECT_SERVER_DATABASE_HOST: postgres
      PREFECT_SERVER_DATABASE_NAME: prefect
      PREFECT_SERVER_DATABASE_USER: prefect
      PREFECT_SERVER_DATABASE_PASSWORD: ${POSTGRES_PASSWORD:?set it in infra/.env}
      PREFECT_SERVER_UI_API_URL: http://127.0.0.1:4200/api
      PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT: "false"
      # The default directory is in site-packages, which is read-only for this user.
      PREFECT_SERVER_UI_STATIC_DIRECTORY: /home/cwsflow/prefect-ui
    ports: ["127.0.0.1:4200:4200"]
    networks: [database, servers]
    depends_on:
      postgres: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: [CMD, wget, -qO-, "http://127.0.0.1:4200/api/health"]

  # MLflow gets no storage keys, and shares no network with the Ray workers.
  mlflow:
    <<: *cwsflow
    command:
      - python
      - -m
      - cwsflow.tasks.registry.mlflow_app
      - --host=0.0.0.0
      - --port=5000
      - --backend-store-uri=sqlite:////mlflow/mlflow.db
      - --default-artifact-root=/mlflow/artifacts
    environment:
      <<: *mlflow-login
      MLFLOW_SERVER_ALLOWED_HOSTS: mlflow:5000,127.0.0.1:*,localhost:*
    volumes: ["mlflow:/mlflow"]
    ports: ["127.0.0.1:5000:5000"]
    networks: [servers, serving]
    healthcheck:
      <<: *health
      test: [CMD, wget, -qO-, "http://127.0.0.1:5000/health"]

  storage:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    command:
      - server
      - -dir=/data
      # The master, volume and filer servers check no keys, so they listen on loopback only.
      - -ip=127.0.0.1
      - -ip.bind=127.0.0.1
      - -s3
      - -s3.ip.bind=0.0.0.0
      - -s3.port.iceberg=0
      - -master.telemetry=false
      - -master.volumeSizeLimitMB=1024
      - -volume.max=0  # 0 allows as many volumes as fit on the disk
    environment: *storage-keys
    volumes: ["storage:/data"]
    stop_grace_period: 30s
    networks: [cluster, serving]
    healthcheck:
      <<: *health
      test: [CMD, wget, -qO-, "http://127.0.0.1:8333/healthz"]

  bucket:
    <<: *cwsflow
    restart: "no"
    command:
      - python
      - -c
      - |
        import os
        from pyarrow.fs import S3FileSystem
        endpoint = os.environ["AWS_ENDPOINT_URL"]
        S3FileSystem(endpoint_override=endpoint, allow_bucket_creation=True).create_dir("cwsflow")
    environment: *storage-client
    networks: [cluster]
    depends_on:
      storage: {condition: service_healthy}

  ray-head:
    <<: *ray-node
    command:
      - ray
      - start
      - --block
      - --head
      - --port=6379
      - --num-cpus=0
      - --dashboard-host=0.0.0.0
      - --object-store-memory=200000000
    ports: ["127.0.0.1:8265:8265"]
    healthcheck:
      <<: *health
      test: [CMD, wget, -qO-, "http://127.0.0.1:8265/api/gcs_healthz"]

  ray-worker:
    <<: *ray-node
    command:
      - ray
      - start
      - --block
      - --address=ray-head:6379
      - --num-cpus=${WORKER_CPUS:-2}  # by default, each worker claims all host cores
      - --object-store-memory=1000000000
    volumes: ["cache:/home/cwsflow/.cache"]
    deploy: {replicas: 2}
    depends_on:
      ray-head: {condition: service_healthy}

  cwsflow:
    <<: *ray-node
    build:
      context: ..
      dockerfile: infra/Dockerfile
      args:
        VARIANT: ${VARIANT:-cpu}
        TORCH_INDEX_URL: ${TORCH_INDEX_URL:-}
    command: [cwsflow-driver, --review-host=0.0.0.0, --review-port=4300, --preset, cpu]
    environment:
      <<: [*ray-environment, *mlflow-login]
      CWSFLOW_CONFIG: /etc/cwsflow/config.yaml
      MLFLOW_TRACKING_URI: http://mlflow:5000
      PREFECT_API_URL: http://prefect:4200/api
      PREFECT_API_AUTH_STRING: admin:${PREFECT_PASSWORD:?set it in infra/.env}
      RAY_ADDRESS: ray-head:6379
      TZ: ${TZ:-UTC}  # the time zone of the nightly schedule
    volumes:
      - ./config.yaml:/etc/cwsflow/config.yaml:ro
      - workspace:/workspace
      - cache:/home/cwsflow/.cache
    ports: ["127.0.0.1:4300:4300"]
    networks: [cluster, servers]
    stop_grace_period: 1m
    depends_on:
      bucket: {condition: service_completed_successfully}
      mlflow: {condition: service_healthy}
      prefect: {condition: service_healthy}
      ray-head: {condition: service_healthy}

  # This service exits and is restarted until a champion exists.
  serve:
    <<: *cwsflow
    command: [cwsflow, serve, --model=fast, --host=0.0.0.0, --port=8000]
    environment:
      <<: [*storage-client, *mlflow-login]
      CWSFLOW_SERVE_TOKEN: ${SERVE_TOKEN:?set it in infra/.env}
      MLFLOW_TRACKING_URI: http://mlflow:5000
    ports: ["127.0.0.1:8000-8001:8000"]  # one for each replica
    networks: [serving]
    deploy: {replicas: 2}
    stop_grace_period: 30s
    depends_on:
      mlflow: {condition: service_healthy}
      storage: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: [CMD, wget, -qO-, "http://127.0.0.1:8000/health"]

networks:
  cluster:
  database: {internal: true}
  servers:
  serving:

volumes:
  cache:
  mlflow:
  postgres:
  storage:
  workspace:
