# The model sizes that the HGNSeg and CLNN papers use. Training needs a GPU.
parser: LTP/small
workers: {gpu: true}
hgnseg:
  encoder: hfl/chinese-roberta-wwm-ext
  graph_width: 768
  train: {epochs: 5, batch_characters: 4096, evaluations: 20, learning_rate: 0.0005,
          encoder_learning_rate: 0.00003}
clnn:
  layers: 6
  width: 512
  dropout: 0.4
  max_words: null
  train: {epochs: 40, batch_characters: 2048, evaluations: 20, learning_rate: 0.0001}
fast: {label_characters: 10000000}
