apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: cwsflow
resources:
  - network-policy.yaml
  - ray-cluster.yaml
  - driver.yaml
  - serve.yaml
# The generated names contain a content hash, so that a change restarts the pods.
configMapGenerator:
  - name: cwsflow-config
    files: [config.yaml]
  # A ConfigMap, because the optional Secret cwsflow-servers cannot override a pod's `env` entries.
  - name: cwsflow-registry
    literals: ["MLFLOW_TRACKING_URI=http://cwsflow-mlflow:5000"]
images:
  - name: cwsflow
    newName: cwsflow  # the name that you pushed it under
    newTag: cpu
