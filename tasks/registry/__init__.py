"""The registry: MLflow's record of training runs, versions and champions, and the models' files.

To *register* a model is to add a version to it. `release` does that after scoring the model.
"""
