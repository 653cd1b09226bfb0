# Pass --train and --test, or fill in the paths under `corpora` for the corpora that you have.
title: CLNN. How labels become words
model: clnn
preset: gpu
paper: true
corpora:
  MSR: {train: , test: }
  PKU: {train: , test: }
  CITYU: {train: , test: }
variants:
  - name: gmm
    settings: {clnn.grouping: gmm}
    published:
      MSR: {f1: 94.2, oov_recall: 6.1, iv_recall: 98.8, f1_without_oov: 99.1}
      PKU: {f1: 88.4, oov_recall: 23.9, iv_recall: 95.4, f1_without_oov: 96.8}
      CITYU: {f1: 89.5, oov_recall: 7.4, iv_recall: 98.6, f1_without_oov: 99.0}
  - name: kmeans
    settings: {clnn.grouping: kmeans}
  - name: label
    settings: {clnn.grouping: label}
  - name: vote
    settings: {clnn.grouping: vote}
