"""Take needless steps out of a plan: loops, and two changes of one thing where one or none would do."""

from __future__ import annotations

from cefito_core.planning.facts.transitions import Bits, Transitions

Path = tuple[list[Bits], list[int]]  # the states before each skill and after the last, and the skills


def shorten(graph: Transitions, states: list[Bits], skills: list[int], allowed: Bits) -> Path:
    """A plan between the same two states, with no higher toll."""
    passed, kept = states[:1], list[int]()
    place = {states[0]: 0}  # these two may be out of date, so each use is checked
    maker: dict[int, int] = {}  # by fact, the step that brought it about
    for skill, after in zip(skills, states[1:], strict=True):
        last = len(kept)
        passed.append(after)
        kept.append(skill)
        first = maker.get((passed[last] & ~after).bit_length() - 1, last)
        if (loop := place.get(after, last)) < last and passed[loop] == after:
            del passed[loop + 1 :], kept[loop:]
            continue
        if first < last and (better := _merged(graph, passed, kept, first, allowed)):
            passed[first:], kept[first:] = better
        else:
            first = last
        for step in range(first, len(kept)):
            place[passed[step + 1]] = step + 1
            maker[(passed[step + 1] & ~passed[step]).bit_length() - 1] = step
    return passed, kept


def _merged(
    graph: Transitions, states: list[Bits], skills: list[int], first: int, allowed: Bits
) -> Path | None:
    """The plan from step `first` on, if that step and the last can both go, or become one."""
    change = states[first] ^ states[first + 1] ^ states[-2] ^ states[-1]
    between, trials = skills[first + 1 : -1], []
    if not change:
        trials.append(between)
    elif change.bit_count() == 2:
        route = graph.routes[(change & states[first]).bit_length() - 1].get(
            (change & states[-1]).bit_length() - 1
        )
        for edge in route.edges if route else ():
            if change >> edge.to & allowed >> edge.skill & 1:
                trials += [[*between, edge.skill], [edge.skill, *between]]
    for trial in trials:
        passed = [states[first]]
        for skill in trial:
            if not graph.can_start(passed[-1], skill):
                break
            passed.append(graph.apply(passed[-1], skill))
        else:
            if passed[-1] == states[-1] and graph.toll(passed, trial) < graph.toll(
                states[first:], skills[first:]
            ):
                return passed, trial
    return None
