"""Import PyTorch Geometric, an optional library."""

from types import ModuleType

from ..errors import InputError


def import_pyg() -> ModuleType:
    """Import `torch_geometric`, or raise InputError with the install command.

    Release 2.8 passes two classes to `torch.jit.script` at import, and torch 2.16 has no such
    function. Both classes work unscripted, so an identity function replaces it during the import.
    """
    import torch

    is_script_missing = not hasattr(torch.jit, "script")
    if is_script_missing:
        vars(torch.jit)["script"] = lambda definition: definition
    try:
        import torch_geometric
    except ImportError as error:
        raise InputError(
            f"PyTorch Geometric cannot be imported ({error}). "
            "Install it with: pip install torch-geometric"
        ) from error
    finally:
        if is_script_missing:
            del vars(torch.jit)["script"]
    return torch_geometric
