storage: s3://cwsflow/store  # your bucket, which must exist
workers:
  count: 2
  cpus: 4  # one pod per worker; if unset, the workers share a pod and no node is added
  wait_seconds: 900  # time for a new machine to start and pull the image
