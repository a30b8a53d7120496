"""Saving and loading the state of lanewise.optim."""

import copy
import io

import pytest
import torch
from optim_support import (
    BF16,
    CASES,
    F32,
    assert_near,
    assert_same,
    clones,
    make_params,
    peer,
    tensors,
    train,
)

from lanewise import optim


def saved_and_loaded(state_dict):
    file = io.BytesIO()
    torch.save(state_dict, file)
    file.seek(0)
    return torch.load(file)


@pytest.mark.parametrize(
    ("name", "options"), [*CASES, ("AdamW", {"mixed_precision": True})], ids=str
)
@pytest.mark.parametrize("dtype", [F32, BF16], ids=str)
def test_a_resumed_run_matches_bit_for_bit(name, options, dtype):
    params = make_params(dtype)
    whole = getattr(optim, name)(params, **options)
    train(whole, range(2))
    resumed = getattr(optim, name)(clones(params), **options)
    resumed.load_state_dict(saved_and_loaded(whole.state_dict()))
    copied = copy.deepcopy(whole)
    for optimizer in (whole, resumed, copied):
        train(optimizer, range(2, 4))
    assert_same(tensors(resumed), tensors(whole))
    assert_same(tensors(copied), tensors(whole))


@pytest.mark.parametrize(
    ("name", "options"), [case for case in CASES if case[0] != "Lion"], ids=str
)
def test_state_dicts_load_to_and_from_pytorch(name, options):
    params = make_params(shapes=[(37,), (3, 5)])
    whole = peer(name)(clones(params), **options)
    train(whole, range(6))
    last = peer(name)(params, **options)
    for start, kind in zip((0, 2, 4), (peer(name), getattr(optim, name), peer(name)), strict=True):
        state, last = last.state_dict(), kind(params)
        last.load_state_dict(state)
        train(last, range(start, start + 2))
    assert_near(tensors(last), tensors(whole), roundings=24)


def test_loading_copies_the_state_and_obeys_hooks():
    params = make_params(BF16, [(9,)])
    first, second = optim.Adam(params), optim.Adam(clones(params))
    train(first, range(1))
    before = tensors(first)
    seen = []
    second.register_load_state_dict_pre_hook(
        lambda _, loaded: {**loaded, "state": {0: {**loaded["state"][0], "step": 7}}}
    )
    second.register_load_state_dict_post_hook(lambda o: seen.append(tensors(o)[0]["exp_avg"].dtype))
    second.load_state_dict(first.state_dict())
    train(second, range(1))
    assert (seen, tensors(second)[0]["step"]) == ([F32], 8)
    assert_same(tensors(first), before)


@pytest.mark.parametrize(
    ("saver", "loader"),
    [("SGD", "AdamW"), ("Adam", "SGD"), ("RMSprop", "Adagrad"), ("SGD", "Lion")],
)
def test_another_kind_of_state_dict_is_refused(saver, loader):
    params = make_params(shapes=[(9,)])
    optimizer = getattr(optim, loader)(params, lr=0.25)
    with pytest.raises(ValueError, match=f"not a state dict of {loader}"):
        optimizer.load_state_dict(peer(saver)(params).state_dict())
    assert optimizer.param_groups[0]["lr"] == 0.25


def test_large_state_keeps_the_layout_and_survives_saving():
    param = torch.nn.Parameter(torch.ones(600, 500).T)
    whole = optim.Adam([param])
    train(whole, range(1))
    moments = whole.state[param]["exp_avg"], whole.state[param]["exp_avg_sq"]
    assert {moment.stride() for moment in moments} == {param.stride()}
    assert len({0, *(moment.storage_offset() for moment in moments)}) == 3
    resumed = optim.Adam(clones([param]))
    resumed.load_state_dict(saved_and_loaded(whole.state_dict()))
    for optimizer in (whole, resumed):
        train(optimizer, range(1, 2))
    assert_same(tensors(resumed), tensors(whole))


def test_adamw_stays_decoupled_after_loading_an_adam():
    params = make_params(shapes=[(9,)])
    optimizer = optim.AdamW(params)
    optimizer.load_state_dict(torch.optim.Adam(params).state_dict())
    assert optimizer.state_dict()["param_groups"][0]["decoupled_weight_decay"] is True
