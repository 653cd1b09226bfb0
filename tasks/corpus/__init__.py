"""Ray jobs that process a large raw corpus into a directory of numbered part files."""
