# For tests. It trains tiny models in seconds, and downloads nothing.
word_list: none
splits: {dev_percent: 10, test_percent: 10}
hgnseg:
  encoder: random
  graph_width: 16
  train: {epochs: 2, max_characters: 20000, batch_characters: 256, evaluations: 2,
          learning_rate: 0.01, encoder_learning_rate: 0.005}
clnn:
  layers: 1
  width: 32
  max_words: 500
  train: {epochs: 2, max_characters: 20000, batch_characters: 256, evaluations: 2,
          learning_rate: 0.01}
fast: {epochs: 3, label_characters: 20000}
train_parser:
  teacher: random
  teacher_layers: null
  teacher_train: {epochs: 1, evaluations: 1, encoder_learning_rate: 0.005}
  raw_characters: 20000
  width: 32
  layers: 1
  train: {epochs: 2, batch_characters: 256, evaluations: 1, encoder_learning_rate: 0.005}
