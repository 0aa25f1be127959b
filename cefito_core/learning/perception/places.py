"""Places, from the positions at which any object was put down or taken up."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

from cefito_core.learning.perception.objects import Found, Objects
from cefito_core.learning.perception.steps import Floats, Ints, Steps, at_most
from cefito_core.perception.regions import Regions
from cefito_core.perception.scene import Region

_MARGINS = 0.8, 3.0  # the least and the most, in cells
_LARGER = 1.15  # times another object's radius
_BEYOND = 2.0  # times how far the outermost position lies from the others
_NEIGHBOURS = 5
_ONE_PLACE = 3.0  # cells; positions without a name that lie this near are of one place
_MOST_POINTS = 1500


@dataclass(frozen=True)
class Layout:
    """places: by name, a region for each camera that sees it. named: those that skills' names give.

    bases: the objects that others can stand on. resting: [n, 2], where objects were seen to lie.
    hovering: the share of held objects that showed within some place.
    """

    places: dict[str, tuple[Region, ...]]
    named: frozenset[str]
    stacking: Region | None
    bases: tuple[str, ...]
    resting: Floats
    hovering: float = 1.0


def find_places(objects: Objects, steps: Steps, camera_of: Ints) -> Layout:
    singles = {kind.candidate.name: kind for kind in objects.found if kind.candidate.name and not kind.many}
    named: dict[str, list[Floats]] = {}
    unnamed: tuple[dict[str, list[Floats]], ...] = defaultdict(list), defaultdict(list)
    users = defaultdict(set)
    offsets, stacked, bases = [], set(), set()
    for kind in objects.found:
        own = np.flatnonzero(kind.candidate.look.own) if kind.candidate.name else ()
        named |= {
            place: []
            for step in own
            if (place := steps.phrase(step).destination) not in (*named, *singles, "")
        }
        for step, at, arrives in (move for move in kind.moves if kind.candidate.look.own[move.step]):
            phrase = steps.phrase(step)
            place = (phrase.destination if arrives else phrase.source) if kind.candidate.name else ""
            if place in singles:
                under = singles[place].peaks[(steps.after if arrives else steps.before)[step]][:, :2]
                offsets += [
                    at - base for base in under if camera_of[round(base[0])] == camera_of[round(at[0])]
                ]
                stacked.add(kind.candidate.name)
                bases.add(place)
            elif place:
                users[place].add(kind.candidate.name)
                named.setdefault(place, []).append(at)
            elif (phrase.takes if arrives else phrase.implicit) and kind.candidate.name:
                pass  # in the gripper
            elif arrives:
                unnamed[0][f'where "{phrase.name}" leads'].append(at)
            elif kind.many:
                unnamed[1][f'where "{phrase.name}" starts'].append(at)

    stacking = outline_of(_without_strays(np.array(offsets))) if offsets else None
    # Where towers grow, any object can carry another, also one that happened not to.
    towers = tuple(singles) if stacked & bases else tuple(sorted(bases))
    resting, loose = _resting(objects, steps, stacking, [singles[name] for name in towers])
    groups = _outvoted({name: np.array(points).reshape(-1, 2) for name, points in named.items()})
    for proposals in unnamed:
        for name, proposed in proposals.items():
            _join(groups, name, _without_strays(np.array(proposed)), loose, camera_of)
    rest = _absorb(groups, loose, camera_of)
    if len(rest):
        count, cluster = connected_components(cdist(rest, rest) < _ONE_PLACE)
        clusters = [points for number in range(count) if len(points := rest[cluster == number]) > 1]
        groups |= {f"start place {number}": points for number, points in enumerate(clusters, 1)}
    # A place that few kinds were put in has not shown where others have their centre: higher, if taller.
    radii = {kind.candidate.name: kind.candidate.look.radius for kind in objects.found if kind.candidate.name}
    places = {}
    for name, points in groups.items():
        slack = 0.0
        if users[name] and len(users[name]) < min(3, len(radii)):
            slack = float(np.median(list(radii.values())))
            known = [radii[user] for user in users[name]]
            up, down = max(radii.values()) > _LARGER * max(known), _LARGER * min(radii.values()) < min(known)
            points = np.unique(np.vstack([points - (0, up * slack), points - (0, -down * slack / 2)]), axis=0)
        places[name] = _regions(points, camera_of, slack)
    return Layout(places, frozenset(named), stacking, towers, resting, _hovering(objects, steps, places))


def _hovering(objects: Objects, steps: Steps, places: dict[str, tuple[Region, ...]]) -> float:
    moves = (move for kind in objects.found for move in kind.moves if kind.candidate.look.own[move.step])
    held = np.reshape([at for step, at, arrives in moves if arrives and steps.phrase(step).takes], (-1, 2))
    within = (Regions([region for some in places.values() for region in some]).odds(held) > 1).any(axis=1)
    return float((within.sum() + 2) / (len(held) + 2))


def _resting(
    objects: Objects, steps: Steps, stacking: Region | None, bases: Sequence[Found]
) -> tuple[Floats, Floats]:
    """Where objects lay, once for each time that they came there: all, and those not on another object."""
    starts = steps.before[np.unique(steps.episode, return_index=True)[1]]
    gripped = any(phrase.takes for phrase in steps.phrases)
    on_top, points, stands = Regions([stacking] if stacking else []), [], []
    for kind in objects.found:
        seen = [(frame, at) for frame in starts for at in kind.peaks[frame][:, :2]]
        seen += [(steps.after[move.step], move.at) for move in kind.moves if move.arrives]
        for frame, at in seen:
            if not (gripped and objects.maps[frame, -1, round(at[1]), round(at[0])] > 0.5):
                under = np.vstack(
                    [np.zeros((0, 2)), *(base.peaks[frame][:, :2] for base in bases if base is not kind)]
                )
                points.append(at)
                stands.append(bool((on_top.odds(at - under) > 0.05).any()))
    everywhere = np.array(points).reshape(-1, 2)
    return everywhere, everywhere[at_most(np.flatnonzero(~np.array(stands, bool)), _MOST_POINTS)]


def _outvoted(groups: dict[str, Floats]) -> dict[str, Floats]:
    """Without the points whose neighbours were nearly all put somewhere else: their steps are misnamed."""
    points = np.vstack([np.zeros((0, 2)), *groups.values()])
    names = np.repeat(np.arange(len(groups)), [len(some) for some in groups.values()])
    kept = np.ones(len(points), bool)
    for number, point in enumerate(points):
        distances = np.linalg.norm(points - point, axis=1)
        near = [other for other in np.argsort(distances)[: _NEIGHBOURS + 1] if distances[other] < _ONE_PLACE]
        votes = Counter(names[near].tolist())
        elsewhere = (names == names[number]).sum() > 2 * votes[names[number]]
        kept[number] = not (elsewhere and max(votes.values()) >= 3 * votes[names[number]])
    return {name: _without_strays(points[kept & (names == number)]) for number, name in enumerate(groups)}


def _without_strays(points: Floats) -> Floats:
    """Without lone points far from the rest."""
    if len(points) < _NEIGHBOURS:
        return points
    off = np.abs(points - np.median(points, axis=0))
    far = (off > 1 + 4 * np.quantile(off, 0.7, axis=0)).any(axis=1)
    lone = (cdist(points[far], points) < 1.5).sum(axis=1) <= 1 + len(points) // 30
    return np.delete(points, np.flatnonzero(far)[lone], axis=0)


def _join(groups: dict[str, Floats], name: str, points: Floats, loose: Floats, camera_of: Ints) -> None:
    """Add the points of one skill to the place that most of them lie in, or as a new place."""
    _absorb(grown := dict(groups), loose, camera_of)
    owners = _owners(grown, points, camera_of)
    if (owners >= 0).mean() < 0.5:
        groups[name] = points[owners < 0]


def _absorb(groups: dict[str, Floats], points: Floats, camera_of: Ints) -> Floats:
    """Grow the places by the points within their margins. Returns the points that stay outside."""
    while len(points) and ((owners := _owners(groups, points, camera_of)) >= 0).any():
        for number, name in enumerate(groups):
            groups[name] = np.unique(np.vstack([groups[name], points[owners == number]]), axis=0)
        points = points[owners < 0]
    return points


def _owners(groups: dict[str, Floats], points: Floats, camera_of: Ints) -> Ints:
    """For each point the number of the nearest group within whose margin it lies, or -1."""
    regions = [
        (number, region)
        for number, some in enumerate(groups.values())
        for region in _regions(some, camera_of)
    ]
    if not regions:
        return np.full(len(points), -1)
    table = Regions([region for _, region in regions])
    within = table.odds(points) > 1
    nearest = np.where(within, table.distances(points) + 1e-4 * table.areas, np.inf).argmin(axis=1)
    return np.where(within.any(axis=1), np.array([number for number, _ in regions])[nearest], -1)


def _regions(points: Floats, camera_of: Ints, slack: float = 0.0) -> tuple[Region, ...]:
    cameras = camera_of[np.rint(points[:, 0]).astype(int)]
    return tuple(outline_of(points[cameras == camera], slack) for camera in np.unique(cameras))


def outline_of(points: Floats, slack: float = 0.0) -> Region:
    """The margin follows how far a corner lies outside the others, so it shrinks as points are added."""
    corners = _corners(points)
    beyond = [0.0]
    for corner in corners if len(points) > 1 else ():
        others = np.delete(points, corner, axis=0).astype(np.float32)
        beyond.append(-cv2.pointPolygonTest(cv2.convexHull(others), tuple(points[corner]), True))
    margin = min(_MARGINS[0] + max(slack, _BEYOND * max(beyond)), _MARGINS[1])
    return Region(outline=tuple(map(tuple, points[corners].round(2).tolist())), margin=round(margin, 2))


def _corners(points: Floats) -> NDArray[np.int32]:
    return np.asarray(
        cv2.convexHull(points.round(2).astype(np.float32), returnPoints=False), np.int32
    ).ravel()
