"""The HTML report about the sweeps of one corpus. `contents` lists its sections and writes its files."""
