# Pass --train, --raw and --test, or fill in the paths under `corpora` for the corpora that you have.
title: HGNSeg, figure 3. The fraction of the n-gram vocabulary that is used
preset: gpu
paper: true
corpora:  # `train` is the PKU corpus. `raw` and `test` are from the target domain.
  DM: {train: , raw: , test: }
  PT: {train: , raw: , test: }
  DL: {train: , raw: , test: }
  ZX: {train: , raw: , test: }
variants:
  - name: 20%
    settings: {hgnseg.ngram_share: 0.2}
  - name: 40%
    settings: {hgnseg.ngram_share: 0.4}
  - name: 60%
    settings: {hgnseg.ngram_share: 0.6}
  - name: 80%
    settings: {hgnseg.ngram_share: 0.8}
  - name: 100%
    settings: {hgnseg.ngram_share: 1}
    published:
      DM: {f1: 90.31, oov_recall: 77.40}
      PT: {f1: 94.38, oov_recall: 86.92}
      DL: {f1: 92.16, oov_recall: 64.50}
      ZX: {f1: 86.66, oov_recall: 78.71}
