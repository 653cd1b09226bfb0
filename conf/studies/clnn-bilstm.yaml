# Pass --train and --test, or fill in the paths under `corpora` for the corpora that you have.
title: CLNN. With and without the BiLSTM
model: clnn
preset: gpu
paper: true
corpora:
  MSR: {train: , test: }
  PKU: {train: , test: }
  CITYU: {train: , test: }
variants:
  - name: BiLSTM and attention  # with the depths that the paper compares
    settings: {clnn.layers: 4}
  - name: attention alone
    settings: {clnn.layers: 8, clnn.bilstm: false}
