"""What applies after any model: rules, patterns, dictionaries and search mode.

The kernels share these arrays, each with one item per character of a text that ends with a line
feed. Reading one item ahead therefore needs no bounds check, and index -1 is that line feed too.

- `codes`: the original code points.
- `normalized`: the code points with case, width and script folded (see `normalization`).
- `classes`: the bit flags of each character's classes (see `normalization`).
- `boundaries`: where tokens begin and where they must not (see `boundary_flags`).
- `margins`: the model's confidence in the gap before each character.
"""
