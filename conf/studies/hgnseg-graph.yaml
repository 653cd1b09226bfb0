# Measures the gain from the graph, with and without the word list, scaled down for two CPU cores.
# Pass --train and --test.
title: HGNSeg. What the graph and the word list add
preset: cpu
settings:
  adapt.strength: 0
  splits: {checkpoint_characters: 1000, dev_characters: 5000}
  hgnseg.train: {epochs: 1, batch_characters: 512, evaluations: 1, encoder_learning_rate: 0.00015}
variants:
  - name: no graph
    settings: {hgnseg.graph: false, word_list: none}
  - name: closed track
    settings: {word_list: none}
  - name: open track
