# The set-up of Zhao, for studies with `paper: true`. The `gpu` preset has its sizes.
word_list: none
adapt: {strength: 0}
clnn:
  rare_classes: false
  max_words: null
  matches: false
  traits: false
  grouping: gmm
