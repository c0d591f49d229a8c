# The demo's experiment on a released model. The first run downloads it (2.7 GB).
model: ibm-granite/granite-3.1-1b-a400m-instruct
seed: 0
date: 2026-01-01  # its chat template prints the date, so this fixes the token ids
calibration:
  # The model's own answers to other prompts of the kind that it is evaluated on.
  data: {path: self, prompts: data/calibration-prompts.jsonl}
  max_length: 256
compress:
  methods: [reap, slim, m-smoe, hc-smoe]
  ratios: [0.25, 0.5]
evaluate:
  # With no `text`, the KL is measured on the original's answers to these prompts.
  prompts: {path: data/prompts.jsonl, name: python}
  max_new_tokens: 96
