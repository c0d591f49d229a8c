"""The speeds that winnow aims for on a GPU, measured and judged: `make bench-targets`."""
