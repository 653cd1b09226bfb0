"""A corpus that a tiny model can overfit, and untrained networks with its vocabulary."""

import torch
from support import make_corpus, make_vocabulary

from cwsflow.conf.loading import load_settings
from cwsflow.model.catalog import CATALOG

LINES = [
    *make_corpus(20),
    ["我们", "一边", "研究", "研究", "问题", "一边", "喝", "茶", "。"],
    ["好"],
]


def create_smoke_network(name, *overrides, lines=LINES):
    torch.manual_seed(0)
    settings = getattr(load_settings("smoke", overrides=overrides), name)
    return CATALOG[name].model_class.create_network(settings, make_vocabulary(lines)).eval()
