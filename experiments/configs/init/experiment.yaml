# A first experiment, from `winnow init`. In the folder that it wrote, it runs as it is, offline:
#
#   winnow run experiment.yaml --dry-run   # checks it, and says what it would take
#   winnow run experiment.yaml             # writes runs/experiment/report.html
#
# Paths are relative to this file. After an edit, the same command redoes only what that changed.

# A folder, or a Hugging Face name such as ibm-granite/granite-3.1-1b-a400m-instruct. This one is a
# toy of 8.8M parameters, which compression hurts far more than it hurts a large model.
model: models/pocket-moe
seed: 0

# The text on which the experts are measured. It should resemble what the model will be used for.
calibration:
  # Here the model answers these prompts itself. For text of your own, name a file, a folder or a
  # Hugging Face data set, as in `data: my-data.jsonl`. A row has "text", "messages", or "prompt"
  # and "completion".
  data: {path: self, prompts: data/calibration-prompts.jsonl}
  max_length: 128  # tokens in a sequence; 2048 suits a real model

# Every method runs at every ratio.
compress:
  methods: [reap, hc-smoe]  # one prunes and one merges; `winnow methods` lists them all
  ratios: [25%]             # the share of the experts to remove
  # save: [reap]            # write these as checkpoints; otherwise only their plans are kept

evaluate:
  # Each variant answers these, and the original says how unlikely it finds the answers.
  prompts: data/prompts.jsonl
  max_new_tokens: 48
  # text: held-out.jsonl    # for perplexity and KL; by default the original's answers
  # choices: arc.jsonl      # multiple-choice items, for accuracy
  # tasks: winnow:sums      # questions whose answers are checked
  # limits: {kl: 0.3}       # the verdict then names the smallest variant that is fit to ship
