"""`make bench`: winnow's kernels and whole commands, timed beside their peers.

Only bench/peers/ imports PyTorch or a peer, and only in processes of its own. A child's peak
resident size starts at its parent's, so the process that measures has to stay small.
"""
