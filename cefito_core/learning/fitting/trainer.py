"""The optimisation loop: AdamW, averaged weights, and the best epoch by validation."""

from __future__ import annotations

import copy
import math
from collections import defaultdict
from collections.abc import Iterable

import torch
from torch import Tensor
from torch.optim.swa_utils import get_ema_multi_avg_fn

from cefito_core.errors import SettingsError
from cefito_core.learning.fitting.checkpoint import RunRecord
from cefito_core.learning.fitting.processes import Processes
from cefito_core.learning.sequence.batches import Batch, Demonstrations, seeded
from cefito_core.learning.sequence.model import Model
from cefito_core.learning.sequence.objective import loss_terms, loss_weights
from cefito_core.learning.sequence.splicing import StepGraph

_WARM_UP_UPDATES = 50
_SPLICE_AFTER = 0.25  # of the epochs; until then the learned states are too rough to match


class Trainer:
    """`best` holds the averaged weights of the best epoch, chosen for the classifier on its own."""

    def __init__(
        self,
        model: Model,
        train: Demonstrations,
        val: Demonstrations,
        record: RunRecord,
        processes: Processes,
    ) -> None:
        self.model, self.record, self.settings = model.to(processes.device), record, record.settings
        self.average, self.best = (copy.deepcopy(self.model).requires_grad_(False) for _ in range(2))
        self._train, self._val, self._processes = train, val, processes
        self._batches = math.ceil(len(train) / self.settings.batch_size)
        self.epochs = self.settings.epochs or default_epochs(self._batches)
        self._optimizer = torch.optim.AdamW(
            self.model.parameters(), weight_decay=self.settings.weight_decay, fused=True
        )

    def run_epoch(self) -> dict[str, float]:
        """Train one epoch and validate. Returns the mean of every loss, as `train/…` and `val/…`."""
        settings, epoch = self.settings, self.record.epochs_done
        generator, sums = seeded(settings.seed, 1, epoch), []
        blur = settings.latent_noise or 0.0, settings.latent_blend or 0.0
        graph = self._step_graph()
        examples = self._train.spliced(graph, generator) if graph else self._train.paths
        for index, paths in enumerate(self._train.epoch(examples, generator)):
            sums.append(self.compute_gradients(self._train.batch(paths, generator, *blur, graph)))
            self._update(epoch * self._batches + index)
        train, val = _means(sums), self._validate()
        if not all(map(math.isfinite, train.values())):
            raise SettingsError(f"Training diverged in epoch {epoch + 1}. Lower learning_rate.")
        self._keep_best(val)
        self.record.epochs_done += 1
        return {
            f"{name}/{key}": value
            for name, means in (("train", train), ("val", val))
            for key, value in means.items()
        }

    def compute_gradients(self, batch: Batch) -> dict[str, Tensor]:
        """Leave the whole batch's gradients in `model`, and return each loss's (total, count)."""
        totals, sums = self._losses(self.model, batch)
        weights = loss_weights(self.settings)
        self.model.zero_grad()
        if totals:
            # Dividing by the count of all processes makes the sum of their gradients exact.
            shares = [
                weights.get(name, 1.0) * total / sums[name][1].clamp(min=1) for name, total in totals.items()
            ]
            torch.stack(shares).sum().backward()
        for parameter in self.model.parameters():
            parameter.grad = torch.zeros_like(parameter) if parameter.grad is None else parameter.grad
        self._processes.add_up(
            [parameter.grad for parameter in self.model.parameters() if parameter.grad is not None]
        )
        return sums

    def state(self) -> dict[str, dict[str, Tensor]]:
        """Everything but `record` that a resumed run needs."""
        moments = {
            f"{name}:{key}": value
            for name, parameter in self.model.named_parameters()
            for key, value in self._optimizer.state[parameter].items()
        }
        return {name: getattr(self, name).state_dict() for name in ("model", "average", "best")} | {
            "adam": moments
        }

    def restore(self, record: RunRecord, state: dict[str, dict[str, Tensor]]) -> None:
        self.record, parameters = record, dict(self.model.named_parameters())
        for name in ("model", "average", "best"):
            getattr(self, name).load_state_dict(state[name])
        for entry, value in state["adam"].items():
            name, key = entry.split(":")
            self._optimizer.state[parameters[name]][key] = value.to(self._processes.device)

    @torch.no_grad()
    def _step_graph(self) -> StepGraph | None:
        rough = not self.record.base and self.record.epochs_done < _SPLICE_AFTER * self.epochs
        if rough or not self.settings.splice_share:
            return None
        return self._train.graph(lambda latents: self.average.state(latents.to(self._processes.device)).cpu())

    def _losses(self, model: Model, batch: Batch) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
        """This process's totals, and every loss's (total, count) over all processes."""
        device, batch = self._processes.device, batch.to(self._processes.device)
        own = batch.share(self._processes.rank, self._processes.count)
        idle = not len(own.start)  # it still has to join the sums, with zeros
        with torch.autocast(device.type, torch.bfloat16, enabled=self._processes.mixed_precision):
            terms = loss_terms(model, batch if idle else own, self.settings, batch.goals[batch.supervised])
        sums = {
            name: torch.stack([term.total.detach().float(), term.size.float()]) * (not idle)
            for name, term in terms.items()
        }
        self._processes.add_up(list(sums.values()))
        return {name: term.total for name, term in terms.items() if not idle}, sums

    def _update(self, done: int) -> None:
        settings = self.settings
        rate = settings.learning_rate * min(1, (done + 1) / _WARM_UP_UPDATES)
        if settings.schedule == "cosine":
            rate *= 0.5 + 0.5 * math.cos(math.pi * done / (self.epochs * self._batches))
        self._optimizer.param_groups[0]["lr"] = rate
        for is_classifier in (True, False):
            part = [
                p
                for name, p in self.model.named_parameters()
                if name.startswith("classifier.") == is_classifier
            ]
            torch.nn.utils.clip_grad_norm_(part, 1.0, foreach=True)
        self._optimizer.step()
        decay = min(settings.ema_decay, (1 + done) / (10 + done))  # so the random start is soon forgotten
        get_ema_multi_avg_fn(decay)(list(self.average.parameters()), list(self.model.parameters()), done)

    @torch.no_grad()
    def _validate(self) -> dict[str, float]:
        generator = seeded(self.settings.seed, 2)  # the same views and negatives in every epoch
        batches = (self._val.batch(paths, generator) for paths in self._val.epoch(self._val.paths, generator))
        return _means(self._losses(self.average, batch)[1] for batch in batches)

    def _keep_best(self, val: dict[str, float]) -> None:
        # A mean over violated triplets does not fall as the model improves; the misranked share does.
        # Nor does the softmax loss, since among validation's rivals some reach the goal too.
        planner = val["frames"] if self.settings.loss == "softmax" else val["misranked"]
        for part, error in (("classifier", val["classifier"]), ("planner", planner + val.get("proposal", 0))):
            if error <= self.record.best.get(part, math.inf):
                self.record.best[part] = error
                weights = self.average.state_dict()
                own = {
                    name: weights[name]
                    for name in weights
                    if name.startswith("classifier.") == (part == "classifier")
                }
                self.best.load_state_dict(own, strict=False)


def default_epochs(batches: int) -> int:
    """More passes over little data and fewer over much, so that time grows with the data's square root."""
    return min(200, max(8, round(220 / math.sqrt(batches))))


def _means(sums: Iterable[dict[str, Tensor]]) -> dict[str, float]:
    added: dict[str, Tensor | int] = defaultdict(int)
    for batch in sums:
        for name, pair in batch.items():
            added[name] = added[name] + pair
    return {
        name: float(pair[0] / pair[1].clamp(min=1))
        for name, pair in added.items()
        if isinstance(pair, Tensor)
    }
