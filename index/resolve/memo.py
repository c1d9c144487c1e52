"""Memoising for questions that may lead back to themselves, such that no answer depends on earlier questions.

An answer that was reached by cutting a cycle depends on where the cycle was entered, so it is never kept. A kept
answer remembers the depth and the work that it took, so the limits strike the same whether or not it is reused.
"""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

MAX_DEPTH = 80
MAX_CYCLIC_ANSWERS = 500
_NO_CYCLE = MAX_DEPTH + 1

Method = TypeVar("Method", bound=Callable[..., Any])


class TooDeep(Exception):
    """The outermost question is given up."""


class Memo:
    def __init__(self) -> None:
        self.answers: dict[Any, tuple[Any, int, int]] = {}
        # The questions that are being answered, each with its depth.
        self.open: dict[Any, int] = {}
        self.deepest = 0
        self.cyclic_answers = 0
        self.cycle_depth = _NO_CYCLE


def memoised(on_cycle: object) -> Callable[[Method], Method]:
    """For methods of an object with a `memo`. Arguments are hashable and positional."""

    def decorate(method: Callable[..., Any]) -> Any:
        @functools.wraps(method)
        def ask(self: Any, *arguments: Any) -> Any:
            memo: Memo = self.memo
            key = (method, *arguments)
            depth = len(memo.open)
            kept = memo.answers.get(key)
            if not depth:
                if kept:
                    return kept[0]
                memo.deepest, memo.cyclic_answers, memo.cycle_depth = 0, 0, _NO_CYCLE
            if kept:
                answer, height, work = kept
                if depth + height > memo.deepest:
                    memo.deepest = depth + height
                memo.cyclic_answers += work
            elif key in memo.open:
                memo.cycle_depth = min(memo.cycle_depth, memo.open[key])
                return on_cycle
            elif depth > MAX_DEPTH:
                raise TooDeep
            else:
                deepest, work, cycle_depth = memo.deepest, memo.cyclic_answers, memo.cycle_depth
                memo.open[key] = memo.deepest = depth
                memo.cycle_depth = _NO_CYCLE
                try:
                    answer = method(self, *arguments)
                finally:
                    del memo.open[key]
                if memo.cycle_depth > depth:
                    memo.answers[key] = (answer, memo.deepest - depth, memo.cyclic_answers - work)
                else:
                    memo.cyclic_answers += 1
                if deepest > memo.deepest:
                    memo.deepest = deepest
                if cycle_depth < memo.cycle_depth:
                    memo.cycle_depth = cycle_depth
            if memo.deepest > MAX_DEPTH or memo.cyclic_answers > MAX_CYCLIC_ANSWERS:
                raise TooDeep
            return answer

        return ask

    return cast(Callable[[Method], Method], decorate)
