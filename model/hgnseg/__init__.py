"""HGNSeg: a pretrained encoder, a heterogeneous graph network and a CRF (Tang, Wang and Su)."""
