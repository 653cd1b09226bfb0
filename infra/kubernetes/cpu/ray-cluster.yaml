apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: cwsflow
spec:
  rayVersion: "2.61.0"
  # KubeRay generates a random token, and stores it in a Secret named after this cluster.
  authOptions: {mode: token}
  enableInTreeAutoscaling: true
  autoscalerOptions:
    version: v2
    idleTimeoutSeconds: 300  # longer than the pauses between a run's stages
    securityContext: &container-security
      allowPrivilegeEscalation: false
      capabilities: {drop: [ALL]}
  headGroupSpec:
    serviceType: ClusterIP
    rayStartParams: {num-cpus: "0"}
    template:
      spec:
        securityContext: &pod-security
          runAsNonRoot: true
          seccompProfile: {type: RuntimeDefault}
        containers:
          - name: ray
            image: cwsflow
            securityContext: *container-security
            envFrom:
              - secretRef: {name: cwsflow-storage}
            resources:
              requests: {cpu: "1", memory: 4Gi}
              limits: {cpu: "2", memory: 4Gi}
  workerGroupSpecs:
    - groupName: cpu
      minReplicas: 0
      maxReplicas: 8
      rayStartParams: {}
      template:
        spec:
          automountServiceAccountToken: false
          securityContext: *pod-security
          containers:
            - name: ray
              image: cwsflow
              securityContext: *container-security
              envFrom:
                - secretRef: {name: cwsflow-storage}
              resources:
                requests: {cpu: "4", memory: 16Gi}
                limits: {cpu: "4", memory: 16Gi}
