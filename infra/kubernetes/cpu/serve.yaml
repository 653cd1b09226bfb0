apiVersion: v1
kind: Service
metadata:
  name: cwsflow-serve
spec:
  selector: {app.kubernetes.io/name: cwsflow-serve}
  ports: [{port: 8000}]
---
# Any pod may call the segmenter, with its token.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: cwsflow-serve
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: cwsflow-serve}
  policyTypes: [Ingress]
  ingress:
    - from: [{namespaceSelector: {}}]
      ports: [{port: 8000}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: cwsflow-serve
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: cwsflow-serve}
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow  # so that unready pods do not block a node drain
---
# These pods exit and are restarted until a champion exists.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: cwsflow-serve
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: cwsflow-serve}
  template:
    metadata:
      labels: {app.kubernetes.io/name: cwsflow-serve}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: serve
          image: cwsflow
          command: [cwsflow, serve]
          args: [--model=fast, --host=0.0.0.0, --port=8000]
          ports: [{name: http, containerPort: 8000}]
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          envFrom:
            - configMapRef: {name: cwsflow-registry}
            - secretRef: {name: cwsflow-mlflow}
            - secretRef: {name: cwsflow-serve}
            - secretRef: {name: cwsflow-storage}
            - secretRef: {name: cwsflow-servers, optional: true}
          # The port opens once the model is loaded. /health succeeds while MLflow is unavailable.
          startupProbe:
            httpGet: &health {path: /health, port: http}
            periodSeconds: 3
            failureThreshold: 60
          readinessProbe:
            httpGet: *health
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet: *health
            timeoutSeconds: 10
            failureThreshold: 6
          lifecycle:
            preStop:
              exec: {command: [sleep, "5"]}  # wait until the Service stops routing to this pod
          resources:
            requests: {cpu: "1", memory: 1Gi}
            limits: {memory: 2Gi}
