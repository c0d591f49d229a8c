# Which compression of Granite still answers sums and calls tools? See docs/shipping.md.
model: ibm-granite/granite-3.1-1b-a400m-instruct
date: 2026-01-01  # its chat template prints the date, so this fixes the token ids
calibration:
  data:  # the model's own answers to general questions, and to Python prompts
    - self:broad
    - {path: self, prompts: winnow:calibration-prompts, name: python}
  max_length: 256
compress:
  methods: [reap, slim]
  ratios: [12.5%, 25%, 50%]
evaluate:
  prompts: {path: winnow:prompts, name: python}  # for KL, and to find loops
  tasks: [winnow:sums, winnow:tool-calls]
  max_new_tokens: 128
  limits: {kl: 0.25, accuracy_kept: 70%}
