"""Gives corpora with masks to the real trainers and loaders, and prints what they make of them as JSON. Run it with loaders.sh.

Each .py file has the lines that packbin info printed for a corpus.

usage: open_masks.py trl MODEL ROWS.json UNPACKED.py PACKED.py
       open_masks.py olmo DOCUMENTS.py ROWS.py PT.py
"""

import functools
import json
import runpy
import sys
import tempfile
from pathlib import Path
from typing import Any

import torch


def trl(model_folder: str, rows: str, unpacked: str, packed: str) -> dict[str, Any]:
    """One step on each table, from the same weights, with all of the table in its batch."""
    import trl as library
    from datasets import Dataset
    from transformers import AutoModelForCausalLM

    model = AutoModelForCausalLM.from_pretrained(model_folder, dtype=torch.float32)
    # Training only the last layer spares most of the backward pass, and changes no loss.
    model.requires_grad_(False)
    layer = model.model.layers[-1].requires_grad_(True)
    before = {name: value.clone() for name, value in layer.state_dict().items()}

    # The pasted lines get what a machine without a GPU needs.
    library.SFTConfig = functools.partial(
        library.SFTConfig,
        max_steps=1,
        per_device_train_batch_size=64,
        use_cpu=True,
        bf16=False,
        gradient_checkpointing=False,
        save_strategy="no",
        report_to="none",
        disable_tqdm=True,
    )

    def step(trainer: Any) -> dict[str, Any]:
        layer.load_state_dict(before)
        loss = trainer.train().training_loss
        moved = any(not torch.equal(value, before[name]) for name, value in layer.state_dict().items())
        return {"loss": loss, "moved": moved, "rows": len(trainer.train_dataset)}

    table = Dataset.from_list(json.loads(Path(rows).read_text()))
    return {
        "python": step(library.SFTTrainer(model, library.SFTConfig("out", max_length=None), train_dataset=table)),
        "unpacked": step(runpy.run_path(unpacked, {"model": model})["trainer"]),
        "packed": step(runpy.run_path(packed, {"model": model})["trainer"]),
    }


def olmo(documents: str, rows: str, pt: str) -> dict[str, Any]:
    """What OLMo-core packs of whole documents, what it reads of our rows, and what torch makes of a mask."""

    def instances(pasted: str) -> list[dict[str, list[int]]]:
        dataset = runpy.run_path(pasted)["dataset"].replace(work_dir=tempfile.mkdtemp(dir=".")).build()
        dataset.prepare()
        return [{key: dataset[i][key].int().tolist() for key in ("input_ids", "label_mask")} for i in range(len(dataset))]

    (mask,) = runpy.run_path(pt)["train_masks"]
    assert mask.dtype == torch.bool
    return {
        "packed": instances(documents),
        "rows": instances(rows),
        "pt": mask.int().tolist(),
    }


if __name__ == "__main__":
    print(json.dumps((trl if sys.argv[1] == "trl" else olmo)(*sys.argv[2:])))
