"""Making `import jieba` give this package."""

import sys
from pathlib import Path

_PATH_ENTRY = str(Path(__file__).with_name("path_entry"))


def install_as_jieba() -> None:
    """Make `import jieba` give this module, in this process and in its pool workers.

    This includes `jieba.posseg` and `jieba.analyse`. jieba does not have to be installed. A second
    call has no effect.

    Raises:
        ImportError: If another module is already imported as `jieba`. The code that imported it
            would go on using it, so one program would segment text in two ways.
    """
    from . import analyse, posseg

    package = sys.modules[__name__.rpartition(".")[0]]
    if (imported_module := sys.modules.get("jieba") or package) is not package:
        raise ImportError(
            f"jieba is already imported, as {imported_module!r}: call install_as_jieba() before "
            "`import jieba`, and before importing any library that uses jieba",
            name="jieba",
        )
    sys.modules["jieba"], sys.modules["jieba.posseg"] = package, posseg
    for name in ("jieba.analyse", "jieba.analyse.textrank", "jieba.analyse.tfidf"):
        sys.modules[name] = analyse
    if analyzer := sys.modules.get(f"{package.__name__}.whoosh_analyzer"):
        sys.modules["jieba.analyse.analyzer"] = analyzer
    # A worker that is not forked receives `sys.path` before it imports the main module again.
    if _PATH_ENTRY not in sys.path:
        sys.path.insert(0, _PATH_ENTRY)
