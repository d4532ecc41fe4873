"""The speed suite. `./dev bench --help` lists its options."""
