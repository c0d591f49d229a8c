"""A tiny model of each family, with awkward sizes and all of its special parts switched on."""

import torch
from support.recipes.intricate import INTRICATE_RECIPES
from support.recipes.plain import DECODER, PLAIN_RECIPES, VOCABULARY, Recipe

__all__ = ["DECODER", "MOE_RECIPES", "RECIPES", "VOCABULARY"]

MOE_RECIPES = PLAIN_RECIPES | INTRICATE_RECIPES
RECIPES = MOE_RECIPES | {
    "llama": Recipe({"model_type": "llama", "intermediate_size": 50}, torch.bfloat16)
}
