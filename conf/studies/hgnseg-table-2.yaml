# Pass --train and --test, or fill in the paths under `corpora` for the corpora that you have.
title: HGNSeg, table 2. Each encoder with and without the graph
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
  - name: BERT
    settings: {hgnseg.encoder: google-bert/bert-base-chinese, hgnseg.graph: false}
    published:
      AS: {f1: 96.86, oov_recall: 79.87}
      PKU: {f1: 96.28, oov_recall: 78.44}
      MSR: {f1: 97.40, oov_recall: 85.26}
      CITYU: {f1: 98.14, oov_recall: 91.27}
      CTB6: {f1: 97.48, oov_recall: 89.07}
      SXU: {f1: 97.32, oov_recall: 84.45}
  - name: BERT + graph
    settings: {hgnseg.encoder: google-bert/bert-base-chinese}
    published:
      AS: {f1: 96.88, oov_recall: 80.17}
      PKU: {f1: 96.54, oov_recall: 80.08}
      MSR: {f1: 97.75, oov_recall: 86.16}
      CITYU: {f1: 98.18, oov_recall: 91.47}
      CTB6: {f1: 97.77, oov_recall: 89.67}
      SXU: {f1: 97.50, oov_recall: 85.13}
  - name: RoBERTa
    settings: {hgnseg.encoder: hfl/chinese-roberta-wwm-ext, hgnseg.graph: false}
    published:
      AS: {f1: 96.73, oov_recall: 78.73}
      PKU: {f1: 96.68, oov_recall: 79.62}
      MSR: {f1: 98.12, oov_recall: 87.87}
      CITYU: {f1: 98.29, oov_recall: 91.47}
      CTB6: {f1: 97.54, oov_recall: 88.61}
      SXU: {f1: 97.45, oov_recall: 85.47}
  - name: RoBERTa + graph
    settings: {hgnseg.encoder: hfl/chinese-roberta-wwm-ext}
    against: RoBERTa
    published:
      AS: {f1: 96.88, oov_recall: 80.67}
      PKU: {f1: 96.81, oov_recall: 81.41}
      MSR: {f1: 98.26, oov_recall: 88.39}
      CITYU: {f1: 98.36, oov_recall: 91.99}
      CTB6: {f1: 97.80, oov_recall: 89.67}
      SXU: {f1: 97.64, oov_recall: 86.10}
