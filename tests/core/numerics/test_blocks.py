import numpy as np
import pytest

from decon_core.numerics.blocks import by_blocks, in_threads, thread_count


@pytest.mark.parametrize("count", [0, 3, 4, 9])
def test_blocks_add_up_to_the_whole(count):
    values = np.arange(2.0 * count).reshape(count, 2)
    doubled, first = by_blocks(lambda at: [2 * values[at], values[at, 0] > 3], count, 4)
    np.testing.assert_array_equal(doubled, 2 * values, strict=True)
    np.testing.assert_array_equal(first, values[:, 0] > 3, strict=True)


def test_threads_answer_in_order_and_stay_only_a_little_ahead():
    taken = []
    answers = in_threads(abs, (taken.append(at) or -at for at in range(50)))
    assert next(answers) == 0 and len(taken) == thread_count() + 1
    assert list(answers) == list(range(1, 50))
