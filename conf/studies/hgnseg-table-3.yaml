# Pass --train, --raw and --test, or fill in the paths under `corpora` for the corpora that you have.
title: HGNSeg, table 3. From news to other domains
preset: gpu
paper: true
corpora:  # `train` is the PKU corpus. `raw` and `test` are from the target domain.
  DM: {train: , raw: , test: }
  PT: {train: , raw: , test: }
  DL: {train: , raw: , test: }
  ZX: {train: , raw: , test: }
variants:
  - name: no raw text
    raw: false
  - name: no graph
    raw: false
    settings: {hgnseg.graph: false}
    published:
      DM: {f1: 89.86, oov_recall: 75.91}
      PT: {f1: 94.06, oov_recall: 83.96}
      DL: {f1: 87.87, oov_recall: 62.80}
      ZX: {f1: 86.43, oov_recall: 76.00}
  - name: n-grams  # the paper's method
    published:
      DM: {f1: 90.31, oov_recall: 77.40}
      PT: {f1: 94.38, oov_recall: 86.92}
      DL: {f1: 92.16, oov_recall: 64.50}
      ZX: {f1: 86.66, oov_recall: 78.71}
  - name: adapted  # our default use of raw text: a bonus for its terms, and no n-gram nodes
    settings: {adapt.strength: 1, adapt.ngrams: false}
