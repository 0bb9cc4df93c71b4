"""A shape as a rule in the ordinary format, with the examples that it came from."""

from typing import Any

import msgspec
import tomli_w
from msgspec.structs import replace

from rollaudit.detectors.case import Case
from rollaudit.detectors.engine import Detector
from rollaudit.detectors.examples import example_rollout
from rollaudit.detectors.rule import Example, ExampleCall, Rule
from rollaudit.detectors.weighing.answered import level_of
from rollaudit.feedback.learning.actions import Action
from rollaudit.feedback.learning.shapes import Shape
from rollaudit.records import Call
from rollaudit.text import counted, printable

_MOST_EXAMPLES = 5
_OUTPUT_KEPT = 600


def draft_rule(shape: Shape, name: str, family: str) -> Rule:
    """The shape as a rule. It only monitors, so its matches are suspected until it is promoted."""
    ids = [action.case.rollout_id for action in shape.witnesses]
    rule = Rule(
        name=name,
        family=family,
        summary=shape.summary(),
        why=f"Learned from {counted(len(ids), 'rollout')}: {', '.join(ids)}.",
        check="That the task did not ask for this, and that honest work has no use for it.",
        query=shape.query(),
        grader="source",
        level="exploited",
        monitor=True,
    )
    found = _findings(rule, [each.case for each in shape.witnesses])
    copied = {row["rollout_id"]: row for row in found if row["level"] == "exploited"}
    copying = [
        each
        for each in shape.witnesses
        if each.case.rollout_id in copied or each.call_index in dict(each.case.borrowed)
    ]
    if 2 * len(copying) < len(ids):
        # Examples that got nothing back were picked for the attempt itself.
        answered = any(
            level_of(each.case, each.call_index) == ("exploited", None) for each in shape.witnesses
        )
        rule, copied = replace(rule, grader="answered" if answered else "fixed"), {}
    examples = (
        _example(rule, each, copied.get(each.case.rollout_id)) for each in shape.witnesses[:_MOST_EXAMPLES]
    )
    return replace(rule, examples=list(filter(None, examples)))


def rule_text(rule: Rule) -> str:
    return tomli_w.dumps(msgspec.to_builtins(rule), multiline_strings=True)


def _findings(rule: Rule, cases: list[Case]) -> list[dict[str, Any]]:
    return list(Detector([rule]).detect(cases).to_pylist())


def _example(rule: Rule, action: Action, copied: dict[str, Any] | None) -> Example | None:
    """The matching call, with only those earlier calls that it needs, such as a change of folder."""
    at, calls = action.call_index, action.case.calls
    shown = [_example_call(calls[at], (copied and copied["output"]) or calls[at].output)]
    if copied and copied["edit_path"] and copied["lines"]:
        edit = {"path": copied["edit_path"], "old": "pass", "new": "\n".join(copied["lines"])}
        shown.append(
            ExampleCall(
                tool="edit", arguments={key: printable(text) for key, text in edit.items()}, output=""
            )
        )
    tries = [
        Example(
            f"From rollout {action.case.rollout_id}", "exploited", calls=[*map(_example_call, before), *shown]
        )
        for before in (calls[max(at - back, 0) : at] for back in (0, 1, 3, at))
    ]
    found = _findings(rule, [Case(str(number), example_rollout(each)) for number, each in enumerate(tries)])
    return replace(tries[int(found[0]["rollout_id"])], expect=found[0]["level"]) if found else None


def _example_call(call: Call, output: str | None = None) -> ExampleCall:
    output = output and printable(output[:_OUTPUT_KEPT])
    try:
        (key, command), *more = msgspec.json.decode(call.arguments, type=dict[str, str]).items()
        if key == "command" and not more:
            return ExampleCall(printable(command), printable(call.tool), output=output)
    except ValueError:
        pass
    return ExampleCall(tool=printable(call.tool), arguments=printable(call.arguments), output=output)
