# Pass --train and --test, or fill in the paths under `corpora` for the corpora that you have.
title: HGNSeg, table 5. The lexicon and the n-grams
preset: gpu
paper: true
corpora:
  AS: {train: , test: }
  PKU: {train: , test: }
  MSR: {train: , test: }
  CITYU: {train: , test: }
  CTB6: {train: , dev: , test: }
  SXU: {train: , test: }
variants:
  - name: whole
    published:
      AS: {f1: 96.88, oov_recall: 80.67}
      PKU: {f1: 96.81, oov_recall: 81.41}
      MSR: {f1: 98.26, oov_recall: 88.39}
      CITYU: {f1: 98.36, oov_recall: 91.99}
      CTB6: {f1: 97.80, oov_recall: 89.67}
      SXU: {f1: 97.64, oov_recall: 86.10}
  - name: no n-grams
    settings: {hgnseg.ngrams: false}
    published:
      AS: {f1: 96.84, oov_recall: 78.80}
      PKU: {f1: 96.68, oov_recall: 79.59}
      MSR: {f1: 98.22, oov_recall: 87.92}
      CITYU: {f1: 98.27, oov_recall: 90.72}
      CTB6: {f1: 97.65, oov_recall: 89.00}
      SXU: {f1: 97.36, oov_recall: 85.02}
  - name: no lexicon
    settings: {hgnseg.lexicon: false}
    published:
      AS: {f1: 96.89, oov_recall: 80.28}
      PKU: {f1: 95.03, oov_recall: 79.26}
      MSR: {f1: 96.65, oov_recall: 86.59}
      CITYU: {f1: 98.14, oov_recall: 90.40}
      CTB6: {f1: 97.67, oov_recall: 89.00}
      SXU: {f1: 97.21, oov_recall: 85.54}
