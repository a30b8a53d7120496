"""The examples on distilgpt2, which is downloaded from Hugging Face, against transformers."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from lanewise import optim

PROMPT = "The lighthouse keeper climbed the stairs, lit the lamp and wrote in his diary that"


def example(path):
    return SimpleNamespace(**runpy.run_path(Path(__file__).parents[3] / "examples" / path))


def test_fine_tuning_follows_the_loss_curve_of_pytorch():
    finetune = example("optim/finetune.py").finetune
    ours, theirs = finetune(optim.AdamW, 7), finetune(torch.optim.AdamW, 7)
    assert ours == pytest.approx(theirs, abs=1e-3)
    assert ours[6] < ours[0] - 1  # The same text.


def test_inference_matches_transformers():
    generate = example("gpt2/generate.py")
    ours = generate.Gpt2()
    theirs = AutoModelForCausalLM.from_pretrained(generate.MODEL).eval()
    prompt = AutoTokenizer.from_pretrained(generate.MODEL)(PROMPT).input_ids

    tokens = prompt + list(ours.generate(prompt, 24))
    assert theirs.generate(torch.tensor([prompt]), max_new_tokens=24)[0].tolist() == tokens

    with torch.no_grad():
        expected = theirs(torch.tensor([tokens])).logits[0]
    # All at once, and then the last few after cached ones.
    for start in (0, len(tokens) - 3):
        logits = torch.from_numpy(ours.logits(ours.hidden(tokens[start:], start)))
        torch.testing.assert_close(logits, expected[start:], rtol=1e-5, atol=2e-4)
    with pytest.raises(ValueError, match="1 to 1024 tokens"):
        ours.hidden([0] * 1025)
