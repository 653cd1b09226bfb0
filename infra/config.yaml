# cwsflow's settings under compose.yaml.
storage: s3://cwsflow/store
workers:
  count: 2  # one on each ray-worker
  wait_seconds: 120  # the workers may still be joining the cluster after a restart
