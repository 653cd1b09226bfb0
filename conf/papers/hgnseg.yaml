# The set-up of Tang, Wang and Su, for studies with `paper: true`. The `gpu` preset has its sizes.
word_list: none
splits: {dev_percent: 10}
ngrams: {min_count: 5, max_len: 5}
adapt: {strength: 0, ngrams: true}
hgnseg:
  graph_layers: 2
  fold_punctuation: true
  traits: false
  hide_words: 0
  embedded_words: 500000  # the maximum size of the lexicon
  int8: false
