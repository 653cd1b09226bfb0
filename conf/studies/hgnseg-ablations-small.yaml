# The ablations of the paper's tables 4 and 5, scaled down for two CPU cores.
# Pass a small corpus as --train, and raw text for the n-grams as --raw.
title: HGNSeg. Every ablation, at a small size
preset: cpu
paper: true
settings:
  splits: {checkpoint_characters: 1000, dev_characters: 5000, test_characters: 30000}
  hgnseg.train: {epochs: 1, batch_characters: 384, evaluations: 1, encoder_learning_rate: 0.00015}
variants:
  - name: no graph
    settings: {hgnseg.graph: false}
  - name: whole
  - name: no syntax
    settings: {hgnseg.syntax: false}
  - name: no words or n-grams
    settings: {hgnseg.lexicon: false, hgnseg.ngrams: false}
  - name: no lexicon
    settings: {hgnseg.lexicon: false}
  - name: no n-grams
    settings: {hgnseg.ngrams: false}
