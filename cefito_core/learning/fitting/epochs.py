"""Run a trainer to its last epoch, with a checkpoint and a line of the log after each."""

from __future__ import annotations

import shutil
import time
from contextlib import ExitStack
from pathlib import Path

from torch.utils.tensorboard import SummaryWriter

from cefito_core.console import console
from cefito_core.learning.fitting.checkpoint import save_checkpoint
from cefito_core.learning.fitting.trainer import Trainer


def run_epochs(trainer: Trainer, checkpoint: Path | None) -> None:
    """Only the main process has a `checkpoint`; TensorBoard's logs go beside it."""
    with ExitStack() as stack:
        writer = None
        while trainer.record.epochs_done < trainer.epochs:
            began = time.monotonic()
            losses, epoch = trainer.run_epoch(), trainer.record.epochs_done
            if checkpoint:
                # First, so that a full disk shows here and not in the writer's own thread.
                save_checkpoint(checkpoint, trainer.record, trainer.state())
                logs = checkpoint.with_name("tensorboard")
                if epoch == 1:
                    shutil.rmtree(logs, ignore_errors=True)
                writer = writer or stack.enter_context(SummaryWriter(logs, purge_step=epoch))
                for name, value in losses.items():
                    writer.add_scalar(name, value, epoch)
                writer.flush()
            minutes = (time.monotonic() - began) * (trainer.epochs - epoch) / 60
            shown = ", ".join(
                f"{name[4:]} {value:.3f}" for name, value in losses.items() if name.startswith("val/")
            )
            console.print(f"Epoch {epoch}/{trainer.epochs}, {minutes:.1f} min left. Validation: {shown}")
