"""From pictures to a plan: encode, check, search, and decide whether to act."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cefito_core.bundle.folder import MANIFEST, read_manifest, read_part
from cefito_core.bundle.manifest import Manifest
from cefito_core.bundle.preprocess import checked_views, prepare_views
from cefito_core.errors import RequestError, UnknownActionError
from cefito_core.planning.audit import audit
from cefito_core.planning.facts import looking
from cefito_core.planning.facts.model import FactsModel
from cefito_core.planning.graphs import Graphs, file_of
from cefito_core.planning.model import Model, Ranking
from cefito_core.planning.observation import Observation
from cefito_core.planning.pddl.files import pddl_files
from cefito_core.planning.plan import Candidate, Plan, Status
from cefito_core.planning.request import Request, needs_facts
from cefito_core.planning.sequence.model import SequenceModel

__all__ = ["Goal", "Observation", "Planner", "Scene"]

# A picture, a picture for each camera, a feature vector, or any of them encoded.
Scene = NDArray[Any] | Mapping[str, NDArray[Any]] | Observation
# A scene, or the skills whose results must hold.
Goal = Scene | Sequence[str] | None


class Planner:
    """Plans with one bundle. Make one with `Planner.load`; it may be shared between threads."""

    def __init__(self, manifest: Manifest, graphs: Graphs, device_note: str = "") -> None:
        self.manifest = manifest
        self.model = manifest.model
        self.cameras = manifest.cameras
        self.actions = manifest.actions
        self.tasks = tuple(manifest.tasks)
        self.bundle_id = manifest.checksums.get(MANIFEST, "")[:12]
        self.device = graphs.device
        self.device_note = device_note
        self._graphs = graphs
        self._model: Model = (FactsModel if self.model == "facts" else SequenceModel)(manifest, graphs)

    @functools.cached_property
    def irreversible(self) -> tuple[str, ...]:
        """The skills that are declared irreversible, or that the data shows nothing to undo."""
        return tuple(skill["name"] for skill in audit(self.manifest)["skills"] if skill["irreversible"])

    @classmethod
    def load(
        cls,
        bundle: str | PathLike[str],
        device: str = "auto",
        *,
        threads: int | None = None,
        fp16: bool = False,
        tensorrt: bool = False,
    ) -> Planner:
        """Open a bundle on `cuda`, on `cpu`, or with `auto` on whichever works; see `device_note`."""
        from cefito_core.planning.runtime import open_graphs  # so that importing the package stays quick

        folder = Path(bundle).expanduser()
        manifest = read_manifest(folder)
        models = {name: read_part(folder, manifest, file_of(name)) for name in manifest.graphs}
        planner = cls(manifest, *open_graphs(models, device, threads, fp16, tensorrt))
        if planner.device == "cuda":
            planner._warm_up()
        return planner

    def encode(self, observation: Scene) -> Observation:
        """Encode a uint8 RGB picture of any size, a dict of them by camera, or a feature vector."""
        if not isinstance(observation, Observation):
            seen = self._model.observe(
                prepare_views(checked_views(observation, self.manifest), self.manifest)
            )
            return replace(seen, bundle=self.bundle_id)
        fits = observation.latent.shape == (self.manifest.latent_size,)
        if not fits or observation.bundle not in ("", self.bundle_id):
            raise RequestError("This observation was encoded by another bundle. Encode it again.")
        return observation

    def answer(self, start: Scene, goal: Goal, request: Request) -> Plan:
        """The skills that lead from `start` to `goal`, or a refusal."""
        poll = request.start_clock()
        now, wanted, request = self._encode_ends(start, goal, request)
        refusal = self._model.check(now, wanted, request)
        if refusal := self._unusable() or refusal:
            return refusal
        found = self._model.search(now, wanted, request, poll)
        return self._model.decide(now, wanted, request, found)

    def plan(
        self,
        start: Scene,
        goal: Goal = None,
        steps: int | None = None,
        *,
        task: str | None = None,
        forbidden: Iterable[str] = (),
        deadline_s: float | None = None,
        cancelled: Callable[[], bool] | None = None,
        min_confidence: float | None = None,
        exhaustive: bool = False,
        prefer: Sequence[str] | None = None,
        wants: Iterable[str] = (),
        about: Iterable[str] = (),
        screen: bool = False,
    ) -> Plan:
        """`answer`, with the fields of `Request` as arguments."""
        request = Request(
            steps,
            task,
            forbidden,
            deadline_s,
            cancelled,
            min_confidence,
            exhaustive,
            prefer,
            wants,
            about,
            screen,
        )
        return self.answer(start, goal, request)

    def rank(
        self, start: Scene, goal: Goal, steps: int | None = None, **options: Any
    ) -> tuple[list[Candidate], bool]:
        """The best sequences, and whether none could score better. It never refuses: use `plan` to act.

        options: the fields of `Request`.
        """
        request = Request(steps, **options)
        poll = request.start_clock()
        return self._model.search(*self._encode_ends(start, goal, request), poll)

    def decide(
        self,
        start: Scene,
        goal: Goal,
        candidates: Sequence[Candidate],
        optimal: bool,
        min_confidence: float | None = None,
        **options: Any,
    ) -> Plan:
        """Turn the result of `rank` into a plan or a refusal. Give it the options that `rank` had."""
        asked = self._encode_ends(start, goal, Request(min_confidence=min_confidence, **options))
        refusal = self._model.check(*asked)
        return self._unusable() or refusal or self._model.decide(*asked, Ranking(list(candidates), optimal))

    def see(self, scene: Scene) -> dict[str, float]:
        """For each skill with a fixed result, the probability that this result holds.

        It reads any picture; `encode(scene).familiar` says whether to trust it.
        """
        skills, seen = self._facts("Seeing facts").domain.skills, self.encode(scene)
        return {skill.name: float(seen.latent[skill.result]) for skill in skills if skill.result is not None}

    def locate(self, scene: Scene) -> dict[str, looking.Place]:
        """Where each result of `see` shows best: the camera, and x and y as shares of its frame."""
        model = self._facts("Seeing facts")
        sight = model.sight(self.encode(scene))
        return {
            skill.name: looking.place_of(self.manifest, sight, skill.result)
            for skill in model.domain.skills
            if skill.result is not None
        }

    def unmet(self, before: Scene, skill: str, after: Scene) -> list[str] | None:
        """The facts that `skill` should have brought about and that do not hold `after` it.

        None where that cannot be told: the pictures do not show it, or the skill's effects are not known.
        """
        model = self._facts("Checking a skill")
        try:
            (number,) = model.vocabulary.skills([skill])
        except UnknownActionError:
            return None
        first, second = (model.sight(self.encode(scene)) for scene in (before, after))
        if self._unusable():
            return None
        return looking.unmet(model.domain, first, model.domain.skills[number], second)

    def experiments(self, scene: Scene) -> list[str]:
        """Skills worth trying here, most instructive first; none where the picture cannot be read.

        It never offers one that is declared irreversible, or against a declared precondition.
        """
        model, seen = self._facts("Exploring"), self.encode(scene)
        if not seen.familiar:
            return []
        return looking.experiments(model.domain, model.ways_back, model.sight(seen).reading)

    def to_pddl(self, start: Scene, goal: Goal, *, costs: bool = True, **options: Any) -> dict[str, str]:
        """The text of `domain.pddl`, `problem.pddl` and `skills.json`, by name. options: as for `rank`.

        A picture that cannot be read is a `RequestError`: the problem would state what is not so.
        """
        model = self._facts("Writing PDDL")
        now, wanted, request = self._encode_ends(start, goal, Request(**options))
        if refusal := self._unusable() or model.check(now, wanted, request):
            raise RequestError(refusal.reason)
        problem = model.problem(now, model.target(wanted, request), request)
        certain = 1 - request.threshold(self.manifest.planning.min_confidence)
        return pddl_files(model.domain, np.flatnonzero(model.usable).tolist(), problem, certain, costs)

    def _facts(self, purpose: str) -> FactsModel:
        if not isinstance(self._model, FactsModel):
            raise needs_facts(purpose)
        return self._model

    def _encode_ends(
        self, start: Scene, goal: Any, request: Request
    ) -> tuple[Observation, Observation | None, Request]:
        """A goal in words moves into the request."""
        words = [goal] if isinstance(goal, str) else goal
        if isinstance(words, list | tuple | set | frozenset) and all(isinstance(w, str) for w in words):
            goal, request = None, replace(request, wants=(*words, *request.wants))
        if goal is None and not request.wants:
            raise RequestError(
                "There is no goal. Give a picture of it, or the skills whose results you want."
            )
        return self.encode(start), None if goal is None else self.encode(goal), request

    def _unusable(self) -> Plan | None:
        verdict = self.manifest.verdict
        if verdict is None or verdict.usable:
            return None
        reason = f"Training judged this bundle not usable. {verdict.summary}"
        return Plan(Status.UNCERTAIN, reason=reason, cause="unusable")

    def _warm_up(self) -> None:
        size = self.manifest.input_size
        blank = np.zeros((size, size, 3) if self.manifest.kind == "pictures" else size, np.uint8)
        self._model.warm_up(self.encode(dict.fromkeys(self.cameras, blank) or blank))
