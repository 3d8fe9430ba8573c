import pytest

from prioq_gui.common.errors import BadInputError
from prioq_gui.recipes.running.subprocesses import check_safe_for_batch_file


@pytest.mark.parametrize("name", ["R&D.mov", "50%PATH% off.mov", 'a "b".mov', "a^b.mov", "a b\nc"])
def test_a_name_that_cmd_would_obey_reaches_a_program_but_no_batch_file(name):
    check_safe_for_batch_file(["tool.exe", name])
    with pytest.raises(BadInputError, match="misread"):
        check_safe_for_batch_file(["tool.BAT", "R & D (final).mov", name])
    check_safe_for_batch_file(["tool.BAT", "R & D (final).mov"])
