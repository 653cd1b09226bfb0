storage: s3://cwsflow/store  # your bucket, which must exist
workers:
  count: 2  # at most the gpu group's maxReplicas
  cpus: 4
  wait_seconds: 1200  # time for a new machine to start and pull the CUDA image
