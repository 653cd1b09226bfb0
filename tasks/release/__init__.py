"""The release stages of a trained model: evaluation, registration, the gate and the report."""
