"""The back end behind `lm_eval --model winnow`, for lm-evaluation-harness.

It makes its requests into token ids by the same rules as the harness's back end for transformers.
"""

import json
import logging
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import torch
from lm_eval import utils
from lm_eval.api.instance import Instance
from lm_eval.api.model import TemplateLM
from lm_eval.models.utils import normalize_gen_kwargs, postprocess_generated_text

import winnow_moe as winnow

_logger = logging.getLogger("lm_eval.models.winnow")
_MAX_NEW_TOKENS = 256
_SAMPLING = ("temperature", "top_p", "top_k")
_END_OF_PREFIX = "WINNOW_END_OF_PREFIX "

TokenRequest = tuple[tuple[str, str] | None, list[int], list[int]]


def _usable_device(device: str | None) -> str:
    """The harness asks for cuda:0 unless it is told otherwise, even where there is no GPU."""
    return (
        "auto" if device in (None, "cuda:0") and not torch.cuda.is_available() else device or "auto"
    )


class WinnowLM(TemplateLM):  # type: ignore[misc]
    """A checkpoint or an unexported plan, as a model of the harness."""

    def __init__(
        self,
        pretrained: str | winnow.AnyModel,
        plan: str | None = None,
        *,
        revision: str | None = None,
        device: str | None = None,
        batch_size: int | str | None = None,
        max_batch_size: int | None = None,
        batch: int | None = None,
        max_length: int | None = None,
        add_bos_token: bool | None = None,
        prefix_token_id: int | None = None,
        think_end_token: str | None = None,
        enable_thinking: bool | None = None,
        trust_remote_code: bool = False,
        **options: Any,  # noqa: ANN401
    ) -> None:
        """The arguments are those of `--model_args`.

        Args:
            pretrained: A folder or a hub name; or from Python, a model or a variant.
            plan: A winnow-plan.json, or its folder, to apply to that.
            batch_size: Ignored, as is `max_batch_size`: winnow sizes its batches by the memory.
            batch: The sequences to generate at once.
            max_length: The most tokens in a request. The default is the model's context.
            trust_remote_code: Ignored: winnow runs no code from a checkpoint.
            options: Those of `winnow.load`, such as dtype, memory and threads.
        """
        super().__init__()
        if isinstance(pretrained, winnow.AnyModel):
            if plan or revision or options:
                raise winnow.InputError("a model that is loaded already takes no further options")
            self.model = pretrained
        else:
            name = f"{pretrained}@{revision}" if revision else str(pretrained)
            model = winnow.load(name, device=_usable_device(device), **options)
            self.model = model if plan is None else model.with_plan(plan)
        self.max_length = min(max_length or self.model.context, self.model.context)
        self._tokenizer = self.model.tokenizer
        self._batch = batch
        self._add_bos_token = add_bos_token
        self._prefix_token_id = prefix_token_id
        self._think_end_token = think_end_token
        self._variables = {} if enable_thinking is None else {"enable_thinking": enable_thinking}

    def _id_of(self, *names: str) -> int:
        for name in names:
            if text := self._tokenizer.special_tokens.get(name):
                return self._tokenizer.encode(text, add_special_tokens=False)[-1]
        raise winnow.InputError(f"{self.model.folder}: the tokenizer has no {' or '.join(names)}")

    @property
    def eot_token_id(self) -> int:
        """The token that ends a text."""
        return self._id_of("eos_token")

    @property
    def prefix_token_id(self) -> int:
        """The context of a text that has no other."""
        given = self._prefix_token_id
        return self._id_of("bos_token", "eos_token") if given is None else given

    @property
    def tokenizer_name(self) -> str:
        """What the harness's cache of requests calls this tokenizer."""
        return self.model.name.replace("/", "__")

    def tok_encode(self, string: str, add_special_tokens: bool | None = None) -> list[int]:
        """Returns a text's ids. One that begins with the prefix token gets no second one."""
        if add_special_tokens is None:
            has_prefix = string.startswith(self._tokenizer.decode([self.prefix_token_id]))
            add_special_tokens = not has_prefix and self._add_bos_token is not False
        ids = self._tokenizer.encode(string, add_special_tokens=add_special_tokens)
        if (
            add_special_tokens
            and self._add_bos_token
            and self._tokenizer.special_tokens.get("bos_token")
        ):
            start = [self._id_of("bos_token")]
            return ids if ids[:1] == start else start + ids
        return ids

    def chat_template(self, chat_template: bool | str = False) -> str | None:
        """Returns what the harness records of the template: a chat as it renders one."""
        if isinstance(chat_template, str):
            raise winnow.InputError("winnow takes a model's default chat template, and no name")
        example = [{"role": "user", "content": "..."}]
        return self.apply_chat_template(example) if chat_template else None

    def apply_chat_template(
        self, chat_history: list[dict[str, str]], add_generation_prompt: bool = True
    ) -> str:
        """Renders a chat. Without the generation prompt, its last turn is left open."""
        try:
            return self._render(chat_history, add_generation_prompt)
        except winnow.InputError:
            without = [turn for turn in chat_history if turn["role"] != "system"]
            if without == chat_history:
                raise
            _logger.warning("The chat template refuses the chat, so its system turn is left out.")
            return self._render(without, add_generation_prompt)

    def _render(self, chat: list[dict[str, str]], add_generation_prompt: bool) -> str:
        if add_generation_prompt:
            return self._tokenizer.render(
                chat, add_generation_prompt=True, variables=self._variables
            )
        marked = [*chat[:-1], chat[-1] | {"content": chat[-1]["content"] + _END_OF_PREFIX}]
        text = self._tokenizer.render(marked, variables=self._variables)
        start, found, rest = text.rpartition(_END_OF_PREFIX.strip())
        if not found:
            raise winnow.InputError("the chat template leaves out the turn that is to be continued")
        return start if rest.startswith(" ") else start.rstrip()  # as the template trims turns

    def _loglikelihood_tokens(
        self, requests: Sequence[TokenRequest], disable_tqdm: bool = False
    ) -> list[tuple[float, bool]]:
        pairs, cut = [], 0
        for _, context, continuation in requests:
            room = self.max_length + 1 - len(continuation)  # the last token is never an input
            if room < 1:
                raise winnow.InputError(f"a continuation is longer than {self.max_length} tokens")
            cut += len(context) > room
            pairs.append((context[-room:], continuation))
        if cut:
            _logger.warning("%d requests lose their start, to fit %d tokens.", cut, self.max_length)
        scored = winnow.log_likelihoods(self.model, pairs)
        answers = list(zip(scored.log_likelihood.tolist(), scored.greedy.tolist(), strict=True))
        for (texts, _, _), answer in zip(requests, answers, strict=True):
            if texts is not None:
                self.cache_hook.add_partial("loglikelihood", texts, answer)
        return answers

    def loglikelihood_rolling(
        self, requests: Sequence[Instance], disable_tqdm: bool = False
    ) -> list[float]:
        """Returns each text's log-likelihood, in windows if it is longer than `max_length`."""
        windows: list[TokenRequest] = []
        owners = []
        for index, request in enumerate(requests):
            ids = self.tok_encode(request.args[0])
            for window in utils.get_rolling_token_windows(
                ids, self.prefix_token_id, self.max_length, 1
            ):
                context, continuation = utils.make_disjoint_window(window)
                windows.append((None, context, continuation))
                owners.append(index)
        totals = [0.0] * len(requests)
        for owner, (value, _) in zip(owners, self._loglikelihood_tokens(windows), strict=True):
            totals[owner] += value
        for request, total in zip(requests, totals, strict=True):
            self.cache_hook.add_partial("loglikelihood_rolling", request.args, total)
        return totals

    def generate_until(self, requests: Sequence[Instance], disable_tqdm: bool = False) -> list[str]:
        """Returns each request's answer, up to its first stop string."""
        alike = defaultdict(list)  # the indices of the requests, by their settings
        for index, request in enumerate(requests):
            alike[json.dumps(request.args[1], sort_keys=True)].append(index)
        answers = [""] * len(requests)
        for indices in alike.values():
            contexts = [requests[index].args[0] for index in indices]
            texts = self._generate(contexts, requests[indices[0]].args[1])
            for index, text in zip(indices, texts, strict=True):
                answers[index] = text
                self.cache_hook.add_partial("generate_until", requests[index].args, text)
        return answers

    def _generate(self, contexts: Sequence[str], given: dict[str, Any]) -> list[str]:
        settings = dict(normalize_gen_kwargs(given, _MAX_NEW_TOKENS))
        stops = [*filter(None, settings.pop("until")), self._tokenizer.decode([self.eot_token_id])]
        new_tokens = settings.pop("max_gen_toks")
        sampling = {key: settings.pop(key) for key in _SAMPLING if key in settings}
        if not settings.pop("do_sample"):
            sampling = {}
        for key, neutral in {"num_beams": 1, "repetition_penalty": 1, "min_p": 0}.items():
            if settings.get(key) == neutral:
                del settings[key]
        if settings:
            raise winnow.InputError(f"winnow cannot generate with {settings}; it has {_SAMPLING}")
        if (room := self.max_length - new_tokens) < 1:
            raise winnow.InputError(f"max_gen_toks must be below {self.max_length}: {new_tokens}")
        prompts = [self.tok_encode(context) or [self.prefix_token_id] for context in contexts]
        if cut := sum(len(ids) > room for ids in prompts):
            _logger.warning("%d prompts lose their start, to fit %d tokens.", cut, room)
        rows = winnow.generate(
            self.model,
            [ids[-room:] for ids in prompts],
            max_new_tokens=new_tokens,
            stop=stops[-1:] if self._think_end_token else stops,  # reasoning may hold the others
            batch=self._batch,
            seed=torch.initial_seed(),  # which the harness sets from --seed
            **sampling,
        )
        return [
            postprocess_generated_text(
                self._tokenizer.decode(ids, skip_special_tokens=True), stops, self._think_end_token
            )
            for ids in rows["completion_ids"]
        ]
