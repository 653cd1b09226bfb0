"""What `import jieba` finds in a worker process. It replaces itself with the enclosing package."""

import sys
from importlib import import_module
from pathlib import Path

if __name__ == "jieba":
    del sys.modules[__name__]
    # The top-level package is cwsflow, or a packaged model with a name of its own.
    import_module(f"{Path(__file__).parents[2].name}.jieba").install_as_jieba()
