# Copy the CPU worker group, and add a GPU to its pod.
- op: copy
  from: /spec/workerGroupSpecs/0
  path: /spec/workerGroupSpecs/1
- {op: replace, path: /spec/workerGroupSpecs/1/groupName, value: gpu}
- {op: replace, path: /spec/workerGroupSpecs/1/maxReplicas, value: 2}
- op: replace
  path: /spec/workerGroupSpecs/1/template/spec/containers/0/resources
  value:
    requests: {cpu: "4", memory: 24Gi, nvidia.com/gpu: "1"}
    limits: {cpu: "4", memory: 24Gi, nvidia.com/gpu: "1"}
- op: add
  path: /spec/workerGroupSpecs/1/template/spec/tolerations
  value:
    - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
