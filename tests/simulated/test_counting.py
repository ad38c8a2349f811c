"""What the simulator counts."""

import threading

import pytest
import torch
from forge_hpu.simulator.counting import counted


def test_each_operator_is_counted_once_with_its_types_shapes_and_caller():
    card, host = torch.ones(2, 3, device="hpu"), torch.ones(2)
    with counted() as work:
        host + host
        torch.empty_like(card)
        (1 - card.T[1:]).bfloat16().argmax(1)
    card + card
    assert [(it.name, it.inputs, it.outputs) for it in work.operators] == [
        ("aten::rsub.Scalar", ((torch.float32, (2, 2)),), ((torch.float32, (2, 2)),)),
        ("aten::_to_copy", ((torch.float32, (2, 2)),), ((torch.bfloat16, (2, 2)),)),
        ("aten::argmax", ((torch.bfloat16, (2, 2)),), ((torch.int64, (2,)),)),
    ]
    assert {it.caller.rpartition(":")[0] for it in work.operators} == {__file__}
    assert work.copies == []


def test_another_thread_counts_too():
    with counted() as work:
        thread = threading.Thread(target=lambda: torch.ones(1, device="hpu"))
        thread.start()
        thread.join()
    assert [it.name for it in work.operators] == ["aten::ones"]


@pytest.mark.parametrize(
    ("use", "direction", "is_blocking"),
    [
        (lambda card, host: host.to("hpu"), "upload", True),
        (lambda card, host: host.to("hpu", non_blocking=True), "upload", False),
        (lambda card, host: torch.tensor([1], device="hpu"), "upload", True),
        (lambda card, host: card.copy_(host), "upload", True),
        (lambda card, host: card.copy_(host, non_blocking=True), "upload", False),
        (lambda card, host: card[host], "upload", True),
        (lambda card, host: card.cpu(), "download", True),
        (lambda card, host: card.tolist(), "download", True),
        (lambda card, host: card.to("cpu", non_blocking=True), "download", False),
        (lambda card, host: host.copy_(card, non_blocking=True), "download", False),
        (lambda card, host: card.to("cpu", torch.float64, non_blocking=True), "download", True),
        (lambda card, host: bool(card[0]), "download", True),
        (lambda card, host: card.nonzero(), "download", True),
        (lambda card, host: card[card > 0], "download", True),
    ],
)
def test_a_copy_is_counted_as_blocking_or_not(use, direction, is_blocking):
    card, host = torch.arange(2, device="hpu"), torch.arange(2)
    with counted() as work:
        use(card, host)
    assert [(it.direction, it.is_blocking) for it in work.copies] == [(direction, is_blocking)]


def test_work_that_stays_on_the_card_is_no_copy():
    card = torch.arange(2, device="hpu")
    with counted() as work:
        card[card].float().copy_(card).clone()
        card[0] = 1
        card.repeat_interleave(card, output_size=2)
    assert work.copies == []


def test_without_int64_its_download_blocks(monkeypatch):
    monkeypatch.setenv("PT_ENABLE_INT64_SUPPORT", "0")
    with counted() as work:
        for dtype in torch.int64, torch.int32:
            torch.ones(1, dtype=dtype, device="hpu").to("cpu", non_blocking=True)
    assert [(it.data.dtype, it.is_blocking) for it in work.copies] == [
        (torch.int64, True),
        (torch.int32, False),
    ]
