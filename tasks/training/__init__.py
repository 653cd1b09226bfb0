"""The training stages: plans, Ray Train, domain adaptation, distillation, `fast` and the parser."""
