"""Everything that winnow does with a family, against transformers on the family's recipe."""

import pytest
from support.family import check_whole_job
from support.recipes import MOE_RECIPES


@pytest.mark.parametrize("name", MOE_RECIPES)
def test_family(random_model, name, device, tmp_path):
    check_whole_job(random_model(name), 12, device, tmp_path)
