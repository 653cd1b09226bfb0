# Pass --train and --test, or fill in the paths under `corpora` for the corpora that you have.
# The paper compares LTP with Stanford CoreNLP. To use CoreNLP, set parser_command in a config file.
title: HGNSeg, figure 2. The parser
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
  - name: LTP
    settings: {parser: LTP/small}
  - name: command
    settings: {parser: command}
  - name: bundled
    settings: {parser: bundled}
