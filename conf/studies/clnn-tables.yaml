# Pass --train and --test, or fill in the paths under `corpora` for the corpora that you have.
title: CLNN, tables 1 to 3
model: clnn
preset: gpu
settings: {word_list: none}
corpora:
  MSR: {train: , test: }
  PKU: {train: , test: }
  CITYU: {train: , test: }
variants:
  - name: paper
    settings:
      clnn: {rare_classes: false, matches: false, max_words: null, grouping: gmm}
  - name: rare classes
    settings: {clnn.matches: false}
  - name: default
