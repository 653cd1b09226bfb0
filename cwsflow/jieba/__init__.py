"""jieba's API on a cwsflow model.

Replace `import jieba` with `import cwsflow.jieba as jieba`, or call `install_as_jieba` before any
code imports jieba. As in jieba, the module-level functions are the methods of the default
`Tokenizer`, which is named `dt`.

The model is the one that was passed to `use`. Without such a call, a packaged model uses itself,
and cwsflow uses `$CWSFLOW_MODEL`, or the champion of `fast` if that variable is not set.

Examples:
    >>> import cwsflow.jieba as jieba
    >>> jieba.lcut("武汉市长江大桥")
    ['武汉市', '长江', '大桥']
"""

import logging
from typing import NoReturn

from .installation import install_as_jieba
from .tokenizer import DEFAULT_DICT_NAME, Tokenizer, dt, use
from .tokenizer import decode_text as strdecode

__all__ = [
    "DEFAULT_DICT",
    "DEFAULT_DICT_NAME",
    "Tokenizer",
    "add_word",
    "cut",
    "cut_for_search",
    "default_logger",
    "del_word",
    "disable_parallel",
    "dt",
    "enable_paddle",
    "enable_parallel",
    "get_DAG",
    "get_FREQ",
    "get_dict_file",
    "initialize",
    "install_as_jieba",
    "lcut",
    "lcut_for_search",
    "load_userdict",
    "setLogLevel",
    "set_dictionary",
    "strdecode",
    "suggest_freq",
    "tokenize",
    "use",
]
__version__ = "0.42.1"  # the release of jieba whose API this is

DEFAULT_DICT = None
default_logger = logging.getLogger(__name__)

add_word = dt.add_word
cut = dt.cut
cut_for_search = dt.cut_for_search
del_word = dt.del_word
get_DAG = dt.get_DAG
get_dict_file = dt.get_dict_file
initialize = dt.initialize
lcut = dt.lcut
lcut_for_search = dt.lcut_for_search
load_userdict = dt.load_userdict
set_dictionary = dt.set_dictionary
suggest_freq = dt.suggest_freq
tokenize = dt.tokenize


def get_FREQ(k: str, d: int | None = None) -> int | None:
    """Return the frequency of the word `k` in `dt.FREQ`, or `d` if it is not there."""
    return dt.FREQ.get(k, d)


def enable_parallel(processnum: int | None = None) -> None:
    """Load the model, as jieba does, but start no process.

    Receiving the words from other processes would cost about as much as segmenting the text.

    Args:
        processnum: It is ignored.
    """
    dt.check_initialized()


def disable_parallel() -> None:
    """Do nothing, because `enable_parallel` starts no process."""


def enable_paddle() -> None:
    """Do nothing. A call with `use_paddle=True` uses the same model as any other call."""


def setLogLevel(log_level: int | str) -> None:
    """Set the level of this module's logger.

    Programs call this function to silence jieba's messages. This module logs no messages.

    Args:
        log_level: A level of the `logging` module, as a number or a name.
    """
    default_logger.setLevel(log_level)


def __getattr__(name: str) -> NoReturn:
    raise AttributeError(
        f"{__name__} has no attribute {name}. It provides {', '.join(__all__)}, and the "
        "submodules posseg and analyse, which must be imported",
        name=name,
    )
