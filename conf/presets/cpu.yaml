# The default preset, for production training without a GPU.
hgnseg:
  encoder_layers: 4
  train: {epochs: 2, batch_characters: 1024, evaluations: 6}
clnn:
  max_words: 2000
  train: {epochs: 2, batch_characters: 1024, evaluations: 4, learning_rate: 0.004}
