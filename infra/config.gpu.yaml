# cwsflow's settings under compose.gpu.yaml.
storage: s3://cwsflow/store
workers:
  count: 1  # at most the host's GPUs, and at most WORKER_CPUS
  wait_seconds: 120  # the worker may still be joining after a restart
