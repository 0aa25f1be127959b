"""Small changes to YAML text, at the positions that the parser gives. Every other character stays.

A round trip through a YAML writer would keep comments, but not alignment, line breaks or indentation.
"""

from __future__ import annotations

import json
import re
from collections.abc import Sequence

import yaml

Pair = tuple[yaml.Node, yaml.Node]


def is_blank(node: yaml.Node) -> bool:
    return isinstance(node, yaml.ScalarNode) and not node.style and node.value in ("", "~", "null")


def items_of(node: yaml.Node) -> list[yaml.Node]:
    """A single value counts as a list of one."""
    return list(node.value) if isinstance(node, yaml.SequenceNode) else [node]


def with_items(text: str, parent: yaml.Node | None, keys: Sequence[str], items: Sequence[str]) -> str:
    """Add nested `keys` that lead to a list of `items`.

    parent: a mapping, a key's blank value, or None for a document without content.
    """
    names, listed = list(map(_quoted, keys)), f"[{', '.join(map(_quoted, items))}]"
    if isinstance(parent, yaml.MappingNode) and parent.flow_style:
        return _in_brackets(text, parent, ": {".join(names) + f": {listed}" + "}" * (len(keys) - 1))
    indented = re.search(r"(?m)^( +)[^\s#-]", text)
    step = len(indented[1]) if indented else 2
    if parent is None:
        column, at = 0, len(text)
    elif isinstance(parent, yaml.MappingNode):
        column, at = parent.value[0][0].start_mark.column, _line_end(text, parent)
    else:
        text = _replaced(text, parent, "")
        at, line = _next_line(text, parent.start_mark.index), text[: parent.start_mark.index].split("\n")[-1]
        column = len(line) - len(line.lstrip()) + step
    lines = ":\n".join(" " * (column + depth * step) + name for depth, name in enumerate(names))
    return _inserted(text, at, f"{lines}: {listed}\n")


def extended(text: str, node: yaml.Node, items: Sequence[str]) -> str:
    """Add `items` to a list, or make a list of a single value and them."""
    if not isinstance(node, yaml.SequenceNode):
        return _replaced(text, node, f"[{', '.join(map(_quoted, [node.value, *items]))}]")
    if node.flow_style:
        return _in_brackets(text, node, ", ".join(map(_quoted, items)))
    start = node.value[-1].start_mark
    dash = text[start.index - start.column : start.index]
    return _inserted(text, _line_end(text, node), "".join(f"{dash}{_quoted(item)}\n" for item in items))


def without_item(text: str, pair: Pair, item: yaml.Node) -> str:
    """Take `item` out of a key's list. A key whose line then holds nothing else goes too; comments stay."""
    (key, node), start, end = pair, item.start_mark.index, item.end_mark.index
    if len(items_of(node)) == 1 and (block := _whole_lines(text, key.start_mark.index, _end(node))):
        comments = re.findall(r"(?m)(?<!\S)#.*", _blanked(text, key, item)[slice(*block)])
        indent = " " * key.start_mark.column
        return text[: block[0]] + "".join(f"{indent}{one}\n" for one in comments) + text[block[1] :]
    if not isinstance(node, yaml.SequenceNode):
        return _replaced(text, node, "[]")
    if not node.flow_style:
        start = text.rindex("-", 0, start)
    elif after := re.match(r"\s*, *", text[end:]):
        end += after.end()
    elif before := re.search(r", *$", text[:start]):
        start = before.start()
    lines = _whole_lines(text, start, end)
    if lines and not text[end : lines[1]].strip():
        start, end = lines
    elif lines:
        end = text.index("#", end)
    return text[:start] + text[end:]


def _quoted(name: str) -> str:
    """Bare if any YAML reader takes it for text, also inside brackets."""
    bare = re.fullmatch(r"[^\W\d][\w .*'()/-]*(?<! )", name) and yaml.safe_load(name) == name
    return name if bare else json.dumps(name, ensure_ascii=False)


def _end(node: yaml.Node) -> int:
    """Of its last character. The parser ends an indented block only where the next thing begins."""
    if isinstance(node, yaml.CollectionNode) and not node.flow_style:
        last = node.value[-1]
        return max(map(_end, last)) if isinstance(last, tuple) else _end(last)
    return int(node.end_mark.index)


def _line_end(text: str, node: yaml.Node) -> int:
    return _next_line(text, _end(node) - 1)


def _next_line(text: str, index: int) -> int:
    return text.find("\n", index) + 1 or len(text)


def _whole_lines(text: str, start: int, end: int) -> tuple[int, int] | None:
    """The lines from `start` to `end`, if they hold nothing else but a comment."""
    first, last = text.rfind("\n", 0, start) + 1, _next_line(text, end)
    alone = not text[first:start].strip() and text[end:last].strip()[:1] in ("", "#")
    return (first, last) if alone else None


def _blanked(text: str, *nodes: yaml.Node) -> str:
    for node in nodes:
        text = _replaced(text, node, "_" * (node.end_mark.index - node.start_mark.index))
    return text


def _replaced(text: str, node: yaml.Node, new: str) -> str:
    return text[: node.start_mark.index] + new + text[node.end_mark.index :]


def _inserted(text: str, at: int, lines: str) -> str:
    return text[:at] + "\n" * (text[:at][-1:] not in ("", "\n")) + lines + text[at:]


def _in_brackets(text: str, node: yaml.CollectionNode, new: str) -> str:
    if not node.value:
        at = node.end_mark.index - 1
        return text[:at] + new + text[at:]
    last = node.value[-1]
    at = _end(last[1] if isinstance(last, tuple) else last)
    return f"{text[:at]}, {new}{text[at:]}"
