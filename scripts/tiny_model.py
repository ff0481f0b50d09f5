"""Trains a small transformer on a corpus that packbin wrote in its default format. It needs torch and numpy.

docs/guide.md uses it to pretrain, anneal and fine-tune on the CPU.
"""

import argparse
import json
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

CONTEXT = 128
BATCH = 8
WIDTH = 96
HEADS = 4
LAYERS = 2
LEARNING_RATE = 3e-3
NO_LOSS = -100


class Split:
    """The ids of train.bin or val.bin, and their mask if the corpus has one."""

    def __init__(self, corpus: Path, name: str) -> None:
        manifest = json.loads((corpus / "manifest.json").read_text())
        self.ids = np.memmap(corpus / name, manifest["dtype"], "r")
        self.mask = np.memmap(corpus / "masks" / name, bool, "r") if manifest.get("masked") else None

    def batch(self, random: np.random.Generator) -> tuple[Tensor, Tensor]:
        """Returns windows from random places, and for each of their ids the one that follows it."""
        starts = random.integers(len(self.ids) - CONTEXT, size=(BATCH, 1))
        places = starts + np.arange(CONTEXT)
        inputs = self.ids[places].astype(np.int64)
        targets = self.ids[places + 1].astype(np.int64)
        if self.mask is not None:
            # A mask is not shifted: it marks the ids that the model should learn to write.
            targets[~self.mask[places + 1]] = NO_LOSS
        return torch.from_numpy(inputs), torch.from_numpy(targets)


class Model(nn.Module):
    """A decoder in the manner of GPT-2, whose output layer shares the weights of its embedding."""

    def __init__(self, vocab_size: int) -> None:
        super().__init__()
        self.tokens = nn.Parameter(0.02 * torch.randn(vocab_size, WIDTH))
        self.positions = nn.Parameter(0.02 * torch.randn(CONTEXT, WIDTH))
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(WIDTH, HEADS, 4 * WIDTH, dropout=0, batch_first=True, norm_first=True) for _ in range(LAYERS)
        )
        self.norm = nn.LayerNorm(WIDTH)

    def forward(self, inputs: Tensor, targets: Tensor) -> Tensor:
        """Returns the mean loss over the targets that carry one."""
        causal = nn.Transformer.generate_square_subsequent_mask(CONTEXT)
        hidden = functional.embedding(inputs, self.tokens) + self.positions
        for layer in self.layers:
            hidden = layer(hidden, causal, is_causal=True)
        logits = self.norm(hidden) @ self.tokens.T
        total = functional.cross_entropy(logits.flatten(0, 1), targets.flatten(), ignore_index=NO_LOSS, reduction="sum")
        return total / (targets != NO_LOSS).sum().clamp(min=1)


@torch.no_grad()
def validation_loss(model: Model, split: Split, batches: int = 16) -> float:
    # The seed is fixed, so that every call measures the same windows.
    random = np.random.default_rng(0)
    return sum(model(*split.batch(random)).item() for _ in range(batches)) / batches


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a folder from packbin --val-fraction")
    parser.add_argument("--steps", type=int, default=1200)
    parser.add_argument("--decay", action="store_true", help="lower the learning rate to zero, in a straight line")
    parser.add_argument("--load", type=Path, help="start from these weights")
    parser.add_argument("--save", type=Path, help="write the weights here")
    args = parser.parse_args()

    for name in "manifest.json", "train.bin", "val.bin":
        if not (args.corpus / name).exists():
            parser.error(f"{args.corpus} has no {name}: build it with packbin --format nanogpt --val-fraction 5%")
    train = Split(args.corpus, "train.bin")
    val = Split(args.corpus, "val.bin")
    if min(len(train.ids), len(val.ids)) <= CONTEXT:
        parser.error(f"each split needs more than {CONTEXT} tokens")

    torch.manual_seed(0)
    model = Model(json.loads((args.corpus / "meta.json").read_text())["vocab_size"])
    if args.load:
        model.load_state_dict(torch.load(args.load))
    optimizer = torch.optim.AdamW(model.parameters())
    random = np.random.default_rng(0)

    print(f"step    0  validation loss {validation_loss(model, val):.2f}", flush=True)
    for step in range(1, args.steps + 1):
        warmup = min(1, step / 20)
        decay = 1 - (step - 1) / args.steps if args.decay else 1
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * warmup * decay
        optimizer.zero_grad()
        model(*train.batch(random)).backward()
        optimizer.step()
        if step % 200 == 0 or step == args.steps:
            print(f"step {step:4}  validation loss {validation_loss(model, val):.2f}", flush=True)

    if args.save:
        torch.save(model.state_dict(), args.save)


if __name__ == "__main__":
    main()
