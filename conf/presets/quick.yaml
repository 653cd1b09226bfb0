# For the quick start. It trains on a sample of the corpus, which takes minutes on two CPU cores.
# The lexicon and the n-grams are still computed from the entire corpus.
splits: {checkpoint_characters: 8000, dev_characters: 15000, test_characters: 30000}
hgnseg:
  encoder_layers: 4
  train: {max_characters: 140000, batch_characters: 640, evaluations: 2,
          encoder_learning_rate: 0.00015}
clnn:
  max_words: 2000
  train: {max_characters: 700000, batch_characters: 768, evaluations: 2, learning_rate: 0.004}
fast: {label_characters: 200000}
