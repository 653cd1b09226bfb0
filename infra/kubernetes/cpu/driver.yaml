apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: cwsflow-workspace
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 50Gi}
---
# The serve pods use this Service. Prefect has none: it listens on the driver's loopback address,
# and is reached with `kubectl port-forward`.
apiVersion: v1
kind: Service
metadata:
  name: cwsflow-mlflow
spec:
  selector: {app.kubernetes.io/name: cwsflow-driver}
  ports: [{port: 5000}]
  publishNotReadyAddresses: true  # MLflow responds even while the driver waits for Ray
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: cwsflow-driver
spec:
  replicas: 1
  strategy: {type: Recreate}  # a workspace has one server
  selector:
    matchLabels: {app.kubernetes.io/name: cwsflow-driver}
  template:
    metadata:
      labels: {app.kubernetes.io/name: cwsflow-driver}
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        - name: mlflow
          image: cwsflow
          restartPolicy: Always  # a sidecar: it starts before the driver, and stops after it
          command: [python, -m, cwsflow.tasks.registry.mlflow_app]
          args:
            - --host=0.0.0.0
            - --port=5000
            - --backend-store-uri=sqlite:////workspace/mlflow.db
            - --default-artifact-root=/workspace/models
          securityContext: &container-security
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          env:
            - name: MLFLOW_SERVER_ALLOWED_HOSTS
              value: cwsflow-mlflow:5000,127.0.0.1:*,localhost:*
          envFrom:
            - secretRef: {name: cwsflow-mlflow}
          startupProbe:
            httpGet: &health {path: /health, port: 5000}
            periodSeconds: 3
            failureThreshold: 100
          livenessProbe:
            httpGet: *health
            timeoutSeconds: 10
            failureThreshold: 6
          resources:
            requests: {cpu: 250m, memory: 1Gi}
            limits: {memory: 1Gi}
          volumeMounts:
            - {name: workspace, mountPath: /workspace}
      containers:
        - name: driver
          image: cwsflow
          command: [cwsflow-driver]
          args: [--preset, cpu]
          securityContext: *container-security
          env:
            - {name: CWSFLOW_CONFIG, value: /etc/cwsflow/config.yaml}
            - {name: RAY_ADDRESS, value: "cwsflow-head-svc:6379"}
            - {name: RAY_AUTH_MODE, value: token}
            - name: RAY_AUTH_TOKEN
              valueFrom:
                secretKeyRef: {name: cwsflow, key: auth_token}
          envFrom:
            - configMapRef: {name: cwsflow-registry}
            - secretRef: {name: cwsflow-mlflow}
            - secretRef: {name: cwsflow-storage}
            - secretRef: {name: cwsflow-servers, optional: true}
          resources:
            requests: {cpu: "2", memory: 8Gi}
            limits: {memory: 8Gi}
          volumeMounts:
            - {name: workspace, mountPath: /workspace}
            - {name: config, mountPath: /etc/cwsflow, readOnly: true}
            - {name: object-store, mountPath: /dev/shm}
      volumes:
        - name: workspace
          persistentVolumeClaim: {claimName: cwsflow-workspace}
        - name: config
          configMap: {name: cwsflow-config}
        - name: object-store
          emptyDir: {medium: Memory, sizeLimit: 2Gi}
