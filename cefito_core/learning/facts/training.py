"""From episodes to a `facts` bundle: encode, discover facts, count preconditions, judge the result."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch

from cefito_core.bundle.manifest import Manifest, PlanningSettings
from cefito_core.bundle.verdict import Verdict
from cefito_core.console import console
from cefito_core.data.episodes import Dataset, Episode, Split
from cefito_core.errors import DataError
from cefito_core.learning.encoders.layers import LayerProbe
from cefito_core.learning.facts.areas import Areas
from cefito_core.learning.facts.arguments import parse_names
from cefito_core.learning.facts.assembly import assemble
from cefito_core.learning.facts.discovery import discover
from cefito_core.learning.facts.encoding import Features
from cefito_core.learning.facts.fitting import BATCH_STEPS
from cefito_core.learning.facts.grids import Grids, Projection
from cefito_core.learning.facts.oddities import Strangeness
from cefito_core.learning.facts.reader import Reader
from cefito_core.learning.facts.replay import replay
from cefito_core.learning.facts.steps import Recorded, Steps
from cefito_core.learning.facts.storing import Earlier, ReaderGraph, read_earlier, write_bundle
from cefito_core.learning.facts.trust import invisible_things, judge_things
from cefito_core.learning.facts.verdict import FEWEST_CHECKS, give_verdict
from cefito_core.learning.facts.witnesses import Witnesses
from cefito_core.learning.facts.workspace import find_workspace
from cefito_core.settings import Settings

_ROUNDS = (0.3, 0.2, 0.2, 0.3)  # each round's share of the updates
_UPDATES = 1200
_SMALL = 112  # pixels at which the default encoder gives its usual grid for a quarter of the work
_ZOOMED_EFFORT = 3.0  # small objects take more updates to tell apart, and validation is too short to show it
_FLAWLESS = 0.985
_MUCH_MORE = 1.3  # times the earlier steps, beyond which brief training would keep the old misreadings
_LAYOUT = ("image_encoder", "image_size", "features", "feature_depth", "feature_grid")
_ENCODING = (*_LAYOUT, "crop")


@dataclass(frozen=True)
class TrainedFacts:
    """explained: the share of validation steps that it predicts rightly.

    lasting: most steps leave a mark of their own that outlasts the next step.
    """

    manifest: Manifest
    verdict: Verdict
    explained: float
    lasting: bool
    graph: ReaderGraph
    recorded: Sequence[Recorded]

    def write(self, draft: Path) -> None:
        write_bundle(draft, self.manifest, self.graph, self.recorded)


def train_facts(
    dataset: Dataset,
    splits: Mapping[Split, Sequence[Episode]],
    settings: Settings,
    device: torch.device,
    base: Path | None = None,
) -> TrainedFacts:
    """Try ways of encoding the pictures, the cheapest first, until validation finds no fault with one.

    base: a facts bundle to go on from. Its way of encoding is kept.
    """
    if base:
        earlier = read_earlier(base)
        kept = {key: value for key, value in earlier.manifest.settings.items() if key in _ENCODING}
        return _attempt(
            dataset, splits, Settings.model_validate(settings.model_dump() | kept), device, earlier
        )
    tried = []
    if dataset.kind == "pictures" and all(
        getattr(settings, key) == Settings.model_fields[key].default for key in _LAYOUT
    ):
        small = settings.model_copy(update={"image_size": _SMALL})
        tried.append(_attempt(dataset, splits, small, device))
        if not (_is_settled(tried[0]) or settings.crop) and (
            crop := find_workspace(dataset, splits["train"])
        ):
            console.print(
                f"It predicts {tried[0].explained:.0%}. Trying crop={','.join(map(str, crop))}, "
                "where the skills have their results. A bundle sees nothing outside its crop."
            )
            zoomed, effort = (
                small.model_copy(update={"crop": crop}),
                _ZOOMED_EFFORT if tried[0].lasting else 1,
            )
            tried.append(_attempt(dataset, splits, zoomed, device, effort=effort))
            if tried[1].explained > tried[0].explained:
                settings = settings.model_copy(update={"crop": crop})
        if _is_settled(tried[-1]):
            return tried[-1]
        console.print(f"At {_SMALL} pixels it predicts {tried[-1].explained:.0%}. Trying the full size.")
    tried.append(_attempt(dataset, splits, settings, device))
    if tried[-1].lasting and not _is_settled(tried[-1], least=0.9):
        depth = LayerProbe(dataset, [*splits["val"], *splits["train"]], settings, device).other_depth()
        if depth:
            console.print(f"It predicts {tried[-1].explained:.0%}. Trying feature_depth={depth}.")
            tried.append(
                _attempt(dataset, splits, settings.model_copy(update={"feature_depth": depth}), device)
            )
    return max(reversed(tried), key=lambda trained: (trained.verdict.usable, trained.explained))


def _is_settled(trained: TrainedFacts, least: float = _FLAWLESS) -> bool:
    """Whether another attempt could not do much better, or validation is too small to tell."""
    if trained.manifest.validation["steps"] < FEWEST_CHECKS:
        return True
    return trained.explained >= least and _reads_everything(trained.manifest)


def _reads_everything(manifest: Manifest) -> bool:
    things = manifest.domain.things if manifest.domain else ()
    return bool(manifest.verdict and manifest.verdict.usable) and not any(thing.blind for thing in things)


def _attempt(
    dataset: Dataset,
    splits: Mapping[Split, Sequence[Episode]],
    settings: Settings,
    device: torch.device,
    earlier: Earlier | None = None,
    effort: float = 1.0,
) -> TrainedFacts:
    episodes = [*splits["train"], *splits["val"]]
    features = Features(dataset, episodes, settings, device, len(earlier.recorded) if earlier else 0)
    steps = Steps.of(_with_earlier(_recorded(splits, features), earlier, features, dataset))
    torch.manual_seed(settings.seed)

    def read(frame: int) -> torch.Tensor:
        return features.read(steps.frames[frame])

    learned_from, checked_on = steps.frames_in(~steps.validation), steps.frames_in(steps.validation)
    projection = earlier.projection if earlier else Projection.fit(read, learned_from)
    grids = Grids.load(read, len(steps.frames), features.views, projection)
    sound = earlier if earlier and _reads_everything(earlier.manifest) else None
    if earlier and not sound:
        console.print("The earlier bundle could not read everything, so its reader is trained afresh.")
    width, updates = _size(steps, settings, sound, effort)
    reader = sound.reader if sound else Reader(grids.shape[0], grids.shape[1], grids.shape[-1], width)
    found = discover(reader.to(device), grids, steps, updates)

    console.print("Counting preconditions, and replaying the validation episodes.")
    invisible = invisible_things(found, judge_things(found, steps, replay(found, steps)), grids, steps)
    found = found.keeping([thing for thing in range(len(found.parts)) if thing not in invisible])
    reader.cpu().set_facts(found.facts)
    played, areas = replay(found, steps), Areas.fit(found, reader, grids, steps)
    strangeness = Strangeness(grids, learned_from, checked_on, areas.near)
    domain = assemble(found, steps, played, dataset.knowledge)
    if settings.refuse_unfamiliar:
        domain = domain.model_copy(update={"strange_above": strangeness.limit})
    verdict, checked = give_verdict(domain, steps, played), steps.validation & played.counted
    explained = float(played.explained[checked].sum() / max(1, checked.sum()))
    own_result = (played.right | ~played.changes[steps.skill])[checked].all(axis=1)
    # Where every skill undoes all others, the picture shows only which skill came last.
    lasting = len(found.parts) > 1 and 2 * own_result.sum() > checked.sum()

    manifest = Manifest(
        model="facts",
        kind=dataset.kind,
        cameras=dataset.cameras,
        input_size=features.backbone.size if features.backbone else len(projection.mean),
        latent_size=len(domain.facts),
        actions=steps.skills,
        tasks=_tasks(splits, steps, earlier),
        planning=PlanningSettings.of(settings),
        settings=settings.model_copy(update={"model": "facts"}).model_dump(mode="json"),
        domain=domain,
        verdict=verdict,
        episodes={split: [episode.name for episode in episodes] for split, episodes in splits.items()},
        validation={"steps_predicted": 100 * explained, "steps": int(checked.sum())},
    )
    graph = ReaderGraph(
        features.backbone, projection, reader, areas, Witnesses.fit(found, grids, steps), strangeness
    )
    return TrainedFacts(manifest, verdict, explained, bool(lasting), graph, steps.recorded)


def _recorded(splits: Mapping[Split, Sequence[Episode]], features: Features) -> list[Recorded]:
    parts: tuple[Split, Split] = ("train", "val")
    return [
        Recorded(
            e.name,
            s.line,
            s.action,
            features.keys[s.before],
            features.keys[s.after],
            s.failed,
            split == "val",
        )
        for split in parts
        for e in splits[split]
        for s in e.steps
    ]


def _with_earlier(
    recorded: list[Recorded], earlier: Earlier | None, features: Features, dataset: Dataset
) -> list[Recorded]:
    """Where the dataset holds only new episodes, add the earlier bundle's, so that nothing is forgotten."""
    if earlier is None:
        return recorded
    known = {(step.before, step.after) for step in recorded}
    absent = [step for step in earlier.recorded if (step.before, step.after) not in known]
    if 2 * len(absent) <= len(earlier.recorded):
        return recorded
    if not all(features.has(step.before) and features.has(step.after) for step in absent):
        raise DataError(
            f"{dataset.path} lacks the episodes that the --from bundle learned from, and so does the "
            "feature cache. Add the new episodes to the earlier dataset, and train on the whole."
        )
    console.print(f"Adding the earlier bundle's {len(absent)} steps from the feature cache.")
    return recorded + [step._replace(episode=f"{step.episode} (earlier)", line=0) for step in absent]


def _size(steps: Steps, settings: Settings, earlier: Earlier | None, effort: float) -> tuple[int, list[int]]:
    """The reader's width, and the updates of each round. Both grow with what there is to tell apart."""
    phrases = parse_names(steps.skills)
    ideas = len({part for phrase in phrases for part in (*enumerate(phrase.arguments), phrase.template)})
    width = min(128, max(48, 16 * -(-ideas // 8)))
    total: float = effort * _UPDATES * min(3, max(1, len(steps.skills) / 50) ** 0.5)
    if settings.image_size != _SMALL:  # only the harder scenes get here by default
        total *= 1.6
    if settings.epochs:
        total = settings.epochs * len(steps) / BATCH_STEPS
    rounds: Sequence[float] = _ROUNDS
    if earlier:
        grown = 0 < _MUCH_MORE * len(earlier.recorded) < len(steps)
        new_skills = not set(steps.skills) <= set(earlier.manifest.actions)
        rounds = (0.2, 0.15, 0.2) if grown or new_skills else (0.03, 0.12)
    return width, [max(1, round(share * total)) for share in rounds]


def _tasks(
    splits: Mapping[Split, Sequence[Episode]], steps: Steps, earlier: Earlier | None
) -> dict[str, tuple[str, ...]]:
    used = {task: set(skills) for task, skills in earlier.manifest.tasks.items()} if earlier else {}
    for episode in (*splits["train"], *splits["val"]):
        used.setdefault(episode.task, set()).update(step.action for step in episode.steps)
    known = {task: tuple(sorted(skills.intersection(steps.skills))) for task, skills in sorted(used.items())}
    return {task: skills for task, skills in known.items() if skills}
