"""Scripted functions, which print no shapes, against real runs."""

import pytest
import torch
from torch import Tensor

from tests.support.dumps import inferred, messages
from torchloupe.ir.dtypes import dtype_name

pytestmark = pytest.mark.filterwarnings("ignore")


def recurrence(x: Tensor, w: Tensor, flag: bool):
    state = torch.zeros(x.size(1), w.size(1))
    states = []
    for step in range(x.size(0)):
        state = torch.cat([x[step], state], 1) @ w
        state = state.tanh() if flag else state.relu()
        states.append(state)
    return torch.stack(states)


def branches_on_a_size(x: Tensor, w: Tensor, flag: bool):
    if x.dim() == 3 and x.size(0) > x.size(1):
        x = x.flatten(0, 1)
    return x.sum(0, keepdim=flag)


def halves_until_small(x: Tensor, w: Tensor, flag: bool):
    while w.size(0) > 2:
        w = w[::2]
    return w


def builds_its_sizes(x: Tensor, w: Tensor, flag: bool):
    sizes = list(x.shape)[::-1]
    sizes[0] *= 2
    alias = sizes
    alias.append(len(sizes))
    first, second = w.chunk(2, dim=-1)
    return torch.ones(sizes, dtype=torch.int64).unsqueeze(-1) * (first + second)[0]


def checks_its_input(x: Tensor, w: Tensor, flag: bool):
    if x.sum() < 0:
        raise ValueError("negative")
    return x.transpose(0, 2)


def branches_on_data(x: Tensor, w: Tensor, flag: bool):
    return x[:, :1] if x.sum() > 30 else x.double()


def grows_on_data(x: Tensor, w: Tensor, flag: bool):
    rows = [x[0]]
    while x.sum() > len(rows) * 9:
        rows.append(x[1])
        w = torch.cat([w, w[:1]])
    return torch.stack(rows).unsqueeze(-1) * w.sum(0)


def changes_a_list_on_data(x: Tensor, w: Tensor, flag: bool):
    first, second = [2, 3], [4, 3]
    chosen = first if x.sum() > 30 else second
    chosen[1] = 5
    return torch.ones(first)


def reshapes_in_place(x: Tensor, w: Tensor, flag: bool):
    y = x.clone()
    y.unsqueeze_(0)
    return y * 2


def sorts_its_sizes(x: Tensor, w: Tensor, flag: bool):
    sizes = list(x.shape)
    sizes.sort()
    return torch.ones(sizes)


def writes_to_out(x: Tensor, w: Tensor, flag: bool):
    y = torch.empty(0)
    torch.add(x, x, out=y)
    return y + 1


def changes_sizes_through_a_dict(x: Tensor, w: Tensor, flag: bool):
    sizes, table = [2], {"other": [3]}
    table["sizes"] = sizes
    table["sizes"].append(3)
    return torch.ones(sizes)


def repeats_its_sizes(x: Tensor, w: Tensor, flag: bool):
    sizes = [2]
    sizes *= 2
    return torch.ones(sizes)


def real_type(function, scale, flag):
    result = function(torch.full((5, 4, 3), scale), torch.ones(9, 6), flag)
    return f"{dtype_name(str(result.dtype))}{list(result.shape)}"


def inferred_type(function, inputs):
    dump = inferred(str(torch.jit.script(function).graph), inputs)
    assert messages(dump) == []
    return str(dump.graphs[0].results[0].type)


@pytest.mark.parametrize("flag", [False, True])
@pytest.mark.parametrize(
    "function",
    [recurrence, branches_on_a_size, halves_until_small, builds_its_sizes, checks_its_input],
)
def test_what_the_inputs_decide_is_the_real_result(function, flag):
    inputs = {"x": "f32[5,4,3]", "w": "f32[9,6]", "flag": flag}
    given = ", ".join(f"{name}={value}" for name, value in inputs.items())
    assert inferred_type(function, given) == real_type(function, 1.0, flag)


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (branches_on_data, "?[5, ?, 3]"),
        (grows_on_data, "f32[?, 4, 3, 6]"),
        (changes_a_list_on_data, "f32[?, ?]"),
    ],
)
def test_what_the_data_decides_stays_unknown(function, expected):
    assert real_type(function, 1.0, True) != real_type(function, 0.1, True)
    assert inferred_type(function, "x=f32[5,4,3], w=f32[9,6]") == expected


@pytest.mark.parametrize(
    "function",
    [
        reshapes_in_place,
        sorts_its_sizes,
        writes_to_out,
        changes_sizes_through_a_dict,
        repeats_its_sizes,
    ],
)
def test_a_change_in_place_that_is_not_followed_leaves_no_stale_shape(function):
    assert inferred_type(function, "x=f32[5,4,3]") == "f32[...]"


def test_named_and_unknown_sizes_are_carried_through_a_loop():
    assert inferred_type(recurrence, "f32[?,batch,3], f32[9,6]") == "f32[?, batch, 6]"
