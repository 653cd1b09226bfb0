"""Text, graphs, models, decoding, scoring and training, without Prefect, Ray or MLflow."""
