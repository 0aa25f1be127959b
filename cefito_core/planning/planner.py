"""From pictures to a plan: encode, check, search, and decide whether to act."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from cefito_core.bundle.folder import MANIFEST, read_manifest, read_part
from cefito_core.bundle.manifest import Manifest
from cefito_core.bundle.perceivers import StoredPerceiver, open_perceiver
from cefito_core.bundle.preprocess import checked_views
from cefito_core.domain.ground import Domain
from cefito_core.domain.pddl.files import pddl_files
from cefito_core.errors import RequestError, UnknownActionError
from cefito_core.planning.facts import looking, refusals
from cefito_core.planning.facts.model import FactsModel
from cefito_core.planning.facts.reading import Reading
from cefito_core.planning.graphs import Graphs, file_of
from cefito_core.planning.model import Model, Ranking
from cefito_core.planning.observation import Observation
from cefito_core.planning.plan import Candidate, Plan, Status
from cefito_core.planning.request import Request, needs_facts
from cefito_core.planning.sequence.model import SequenceModel
from cefito_core.planning.tracker import Tracker

__all__ = ["Goal", "Observation", "Planner", "Scene"]

# A picture, a picture for each camera, a feature vector, or any of them encoded.
Scene = NDArray[Any] | Mapping[str, NDArray[Any]] | Observation
# A scene, or what must hold: the results of skills, statements and tasks.
Goal = Scene | Sequence[str] | None


class Planner:
    """Plans with one bundle. Make one with `Planner.load`; it may be shared between threads."""

    def __init__(
        self,
        manifest: Manifest,
        graphs: Graphs,
        device_note: str = "",
        perceiver: StoredPerceiver | None = None,
    ) -> None:
        """Without its `perceiver`, a facts bundle takes only observations that were made by hand."""
        self._model: Model = (
            SequenceModel(manifest, graphs)
            if manifest.cell is None
            else FactsModel(manifest, perceiver, graphs.device)
        )
        self.manifest = manifest
        self.model = manifest.model
        self.cameras = manifest.cameras
        self.actions = self._model.actions
        self.tasks = tuple(manifest.tasks)
        self.bundle_id = manifest.checksums.get(MANIFEST, "")[:12]
        self.device = graphs.device
        self.device_note = device_note
        self._graphs = graphs

    @property
    def irreversible(self) -> tuple[str, ...]:
        """The skills that are declared irreversible, or that the data shows nothing to undo."""
        return self._model.irreversible

    @property
    def domain(self) -> Domain:
        """The ground form of what a facts bundle knows."""
        return self._facts("A domain").domain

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
        graphs, note = open_graphs(models, device, threads, fp16, tensorrt)
        perceiver = None if manifest.cell is None else open_perceiver(folder, manifest, graphs.run)
        planner = cls(manifest, graphs, note, perceiver)
        if planner.device == "cuda":
            planner._warm_up()
        return planner

    def encode(self, observation: Scene) -> Observation:
        """Encode a uint8 RGB picture of any size, a dict of them by camera, or a feature vector."""
        if not isinstance(observation, Observation):
            seen = self._model.encode(checked_views(observation, self.manifest))
            return replace(seen, bundle=self.bundle_id)
        fits = observation.latent.shape == (self.manifest.latent_size,)
        if not fits or observation.bundle not in ("", self.bundle_id):
            raise RequestError("This observation was encoded by another bundle. Encode it again.")
        return observation

    def answer(self, start: Scene, goal: Goal, request: Request) -> Plan:
        """The skills that lead from `start` to `goal`, or a refusal."""
        poll = request.start_clock()
        now, wanted, request = self.encode_ends(start, goal, request)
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
        return self._model.search(*self.encode_ends(start, goal, request), poll)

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
        asked = self.encode_ends(start, goal, Request(min_confidence=min_confidence, **options))
        refusal = self._model.check(*asked)
        return self._unusable() or refusal or self._model.decide(*asked, Ranking(list(candidates), optimal))

    def track(self, patience: int = 30) -> Tracker:
        """A tracker for one scene. It holds a thing that vanishes in the open for `patience` frames."""
        return Tracker(self, self._facts("Tracking"), patience)

    def see(self, scene: Scene) -> dict[str, float]:
        """For each skill with a fixed result, the probability that this result holds.

        It reads any picture; `encode(scene).familiar` says whether to trust it.
        """
        results, seen = self._results(), self.encode(scene)
        return {skill: float(seen.latent[fact]) for skill, fact in results.items()}

    def locate(self, scene: Scene) -> dict[str, looking.Place]:
        """Where each result of `see` shows best: the camera, and x and y as shares of its frame."""
        _, reading = self._read(scene, "Seeing facts")
        return {
            skill: looking.place_of(self.cameras, reading, fact) for skill, fact in self._results().items()
        }

    def state(self, scene: Scene) -> list[looking.Finding]:
        """How each thing stands, as a statement."""
        return looking.findings(*self._read(scene, "Seeing facts"))

    def layout(self, scene: Scene) -> list[looking.Mark]:
        """Where the things and the places are in the frames."""
        return looking.layout(*self._read(scene, "Seeing facts"))

    def unmet(self, before: Scene, skill: str, after: Scene) -> list[str] | None:
        """The facts that `skill` should have brought about and that do not hold `after` it.

        None where that cannot be told: the pictures do not show it, or the skill's effects are not known.
        """
        model, first = self._read(before, "Checking a skill")
        second = model.reading(self.encode(after))
        try:
            (name,) = self.spelled([skill])
        except UnknownActionError:
            return None
        return None if self._unusable() else looking.unmet(model, first, name, second)

    def experiments(self, scene: Scene) -> list[str]:
        """Skills worth trying here, most instructive first; none where the picture cannot be read.

        It never offers one that is declared irreversible, or against a declared precondition.
        """
        model, seen = self._facts("Exploring"), self.encode(scene)
        return looking.experiments(model, model.reading(seen)) if seen.familiar else []

    def to_pddl(
        self, start: Scene, goal: Goal, *, costs: bool = True, durative: bool = False, **options: Any
    ) -> dict[str, str]:
        """The text of `domain.pddl`, `problem.pddl` and `skills.json`, by name. options: as for `rank`.

        A picture that cannot be read is a `RequestError`: the problem would state what is not so.
        """
        model = self._facts("Writing PDDL")
        now, wanted, request = self.encode_ends(start, goal, Request(**options))
        if refusal := self._unusable() or model.check(now, wanted, request):
            raise RequestError(refusal.reason)
        case = model.case(now, wanted, request)
        if case.unknowns:
            raise RequestError(refusals.not_known(model.domain, case.start, case.unknowns, "start").reason)
        problem = model.problem(case, request)
        certain = 1 - request.threshold(self.manifest.planning.min_confidence)
        assert self.manifest.cell is not None
        wishes = problem.start, problem.accepted, problem.allowed
        return pddl_files(self.manifest.cell, *wishes, certain, costs, durative)

    def spelled(self, skills: Iterable[str]) -> list[str]:
        """Those skills as the bundle spells them. Raises `UnknownActionError`."""
        vocabulary = self._model.vocabulary
        return [vocabulary.names[number] for number in vocabulary.skills(skills)]

    def check_wants(self, wants: Iterable[str]) -> None:
        """Raise the `RequestError` that planning would for these wants, if any."""
        for want in wants:
            self._facts("A goal in words").lexicon.want(want)

    def encode_ends(
        self, start: Scene, goal: Any, request: Request
    ) -> tuple[Observation, Observation | None, Request]:
        """Start and goal encoded. A goal in words moves into the request."""
        words = [goal] if isinstance(goal, str) else goal
        if isinstance(words, list | tuple | set | frozenset) and all(isinstance(w, str) for w in words):
            goal, request = None, replace(request, wants=(*words, *request.wants))
        if goal is None and not request.wants:
            raise RequestError(
                "There is no goal. Give a picture of it, or the skills whose results you want."
            )
        return self.encode(start), None if goal is None else self.encode(goal), request

    def _facts(self, purpose: str) -> FactsModel:
        if not isinstance(self._model, FactsModel):
            raise needs_facts(purpose)
        return self._model

    def _read(self, scene: Scene, purpose: str) -> tuple[FactsModel, Reading]:
        model = self._facts(purpose)
        return model, model.reading(self.encode(scene))

    def _results(self) -> dict[str, int]:
        results = self._facts("Seeing facts").lexicon.results
        return {skill: results[skill] for skill in self.actions if skill in results}

    def _unusable(self) -> Plan | None:
        verdict = self.manifest.verdict
        if verdict is None or verdict.usable:
            return None
        reason = f"Training judged this bundle not usable. {verdict.summary}"
        return Plan(Status.UNCERTAIN, reason=reason, cause="unusable")

    def _warm_up(self) -> None:
        self._model.warm_up(self._model.encode(self._model.blank()))
