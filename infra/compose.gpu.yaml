# Applied over compose.yaml, with VARIANT=cuda: one worker, which has all the host's GPUs.
services:
  ray-worker:
    deploy:
      replicas: 1
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: all, capabilities: [gpu]}

  cwsflow:
    command: [cwsflow-driver, --review-host=0.0.0.0, --review-port=4300, --preset, gpu]
    volumes:
      - ./config.gpu.yaml:/etc/cwsflow/config.yaml:ro
