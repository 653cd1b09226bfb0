apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: cwsflow
resources:
  - ../cpu
configMapGenerator:
  - name: cwsflow-config
    behavior: replace
    files: [config.yaml]
patches:
  - target: {kind: RayCluster}
    path: gpu-workers.yaml
  - target: {kind: Deployment, name: cwsflow-driver}
    patch: |
      - {op: replace, path: /spec/template/spec/containers/0/args, value: [--preset, gpu]}
# The image's name is set in ../cpu. This overlay changes only the tag.
images:
  - name: .*cwsflow
    newTag: cuda
