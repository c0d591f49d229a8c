"""What runs in a process of its own, through bench.process.call()."""
