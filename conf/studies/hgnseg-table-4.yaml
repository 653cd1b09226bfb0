# Pass --train and --test, or fill in the paths under `corpora` for the corpora that you have.
title: HGNSeg, table 4. The two sub-graphs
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
  - name: no syntax
    settings: {hgnseg.syntax: false}
    published:
      AS: {f1: 96.79, oov_recall: 78.89}
      PKU: {f1: 96.78, oov_recall: 80.32}
      MSR: {f1: 98.05, oov_recall: 87.49}
      CITYU: {f1: 97.98, oov_recall: 91.07}
      CTB6: {f1: 97.65, oov_recall: 88.80}
      SXU: {f1: 97.45, oov_recall: 85.15}
  - name: no words or n-grams
    settings: {hgnseg.lexicon: false, hgnseg.ngrams: false}
    published:
      AS: {f1: 96.76, oov_recall: 79.44}
      PKU: {f1: 96.64, oov_recall: 78.41}
      MSR: {f1: 98.09, oov_recall: 86.77}
      CITYU: {f1: 98.08, oov_recall: 91.00}
      CTB6: {f1: 97.82, oov_recall: 89.52}
      SXU: {f1: 97.40, oov_recall: 84.58}
  - name: no graph
    settings: {hgnseg.graph: false}
    published:
      AS: {f1: 96.73, oov_recall: 78.73}
      PKU: {f1: 96.68, oov_recall: 79.62}
      MSR: {f1: 98.12, oov_recall: 87.87}
      CITYU: {f1: 98.29, oov_recall: 91.47}
      CTB6: {f1: 97.54, oov_recall: 88.61}
      SXU: {f1: 97.45, oov_recall: 85.47}
